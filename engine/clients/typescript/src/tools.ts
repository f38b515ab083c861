// Generated from the tools' table by tests/tools/generated.rs.

export const TOOLS: unknown = [
  {
    "name": "Read",
    "description": "Reads a text file as it is, with no line numbers. Long text is cut, with a note that says where to go on.",
    "input_schema": {
      "type": "object",
      "additionalProperties": false,
      "properties": {
        "path": {
          "type": "string",
          "description": "The file, relative to /workspace."
        },
        "offset": {
          "type": "integer",
          "minimum": 0,
          "description": "The first line to return. Lines count from 1."
        },
        "limit": {
          "type": "integer",
          "minimum": 0,
          "description": "The most lines to return."
        }
      },
      "required": [
        "path"
      ]
    }
  },
  {
    "name": "Write",
    "description": "Creates a file or replaces all of it, making folders as needed.",
    "input_schema": {
      "type": "object",
      "additionalProperties": false,
      "properties": {
        "path": {
          "type": "string",
          "description": "The file, relative to /workspace."
        },
        "content": {
          "type": "string",
          "description": "Its whole new text."
        }
      },
      "required": [
        "path",
        "content"
      ]
    }
  },
  {
    "name": "Edit",
    "description": "Replaces exact text in a file. The text must occur exactly once, unless replaceAll is set.",
    "input_schema": {
      "type": "object",
      "additionalProperties": false,
      "properties": {
        "path": {
          "type": "string",
          "description": "The file, relative to /workspace."
        },
        "oldString": {
          "type": "string",
          "description": "The exact text to replace."
        },
        "newString": {
          "type": "string",
          "description": "The text to put in its place."
        },
        "replaceAll": {
          "type": "boolean",
          "description": "Replace every occurrence."
        }
      },
      "required": [
        "path",
        "oldString",
        "newString"
      ]
    }
  },
  {
    "name": "List",
    "description": "Lists one folder. Folder names end with a slash. Leaves out what Git ignores.",
    "input_schema": {
      "type": "object",
      "additionalProperties": false,
      "properties": {
        "path": {
          "type": "string",
          "description": "The folder, relative to /workspace. The top by default."
        }
      }
    }
  },
  {
    "name": "Glob",
    "description": "Finds files whose path matches a pattern such as **/*.py. Leaves out what Git ignores.",
    "input_schema": {
      "type": "object",
      "additionalProperties": false,
      "properties": {
        "pattern": {
          "type": "string",
          "description": "`*` stays within a name, `**` crosses folders, and `{a,b}` is either."
        },
        "path": {
          "type": "string",
          "description": "The folder from which the pattern counts. The top by default."
        }
      },
      "required": [
        "pattern"
      ]
    }
  },
  {
    "name": "Grep",
    "description": "Finds lines that match a regular expression, as path:line:text. Leaves out binary files and what Git ignores.",
    "input_schema": {
      "type": "object",
      "additionalProperties": false,
      "properties": {
        "pattern": {
          "type": "string",
          "description": "A regular expression, as in ripgrep. Start it with `(?i)` to ignore case."
        },
        "path": {
          "type": "string",
          "description": "The file or folder to search. Everything by default."
        }
      },
      "required": [
        "pattern"
      ]
    }
  },
  {
    "name": "Bash",
    "description": "Runs a Bash command in a sandbox, starting in /workspace. Each call is a new shell, and background processes end with it.",
    "input_schema": {
      "type": "object",
      "additionalProperties": false,
      "properties": {
        "command": {
          "type": "string",
          "description": "The command line."
        },
        "timeoutMs": {
          "type": "integer",
          "minimum": 0,
          "description": "Stop it after this many milliseconds. The policy's limit still holds."
        }
      },
      "required": [
        "command"
      ]
    }
  }
];
