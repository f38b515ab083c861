"""An agent loop on the official `anthropic` client, against a scripted server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import anthropic
from substrate import Environment, tool_schemas

SCRIPT = [
    ("Write", {"path": "answer.sh", "content": "echo $((6 * 6))"}),
    ("Edit", {"path": "answer.sh", "oldString": "6", "newString": "7"}),
    ("Edit", {"path": "answer.sh", "oldString": "* 6", "newString": "* 7"}),
    ("Bash", {"command": "bash answer.sh"}),
]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        results = [message["content"][0] for message in request["messages"][2::2]]
        if len(results) < len(SCRIPT):
            name, arguments = SCRIPT[len(results)]
            [schema] = [tool["input_schema"] for tool in request["tools"] if tool["name"] == name]
            assert set(schema["required"]) == set(arguments)
            block = {"type": "tool_use", "id": f"t{len(results)}", "name": name, "input": arguments}
        else:
            assert [result["is_error"] for result in results] == [False, True, False, False]
            block = {"type": "text", "text": f"It prints {results[-1]['content'].strip()}."}
        reply = {
            "id": "m",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [block],
            "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


server = HTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
client = anthropic.Anthropic(base_url=f"http://127.0.0.1:{server.server_port}", api_key="none")

with Environment.create(policy={"process": {"allowExec": True}}) as env:
    session = env.create_session()
    messages = [{"role": "user", "content": "Write a script that prints 42."}]
    while True:
        reply = client.messages.create(
            model="scripted", max_tokens=1024, tools=tool_schemas(), messages=messages
        )
        results = [session.execute(block) for block in reply.content if block.type == "tool_use"]
        if not results:
            break
        blocks = [
            {
                "type": "tool_result",
                "tool_use_id": r.id,
                "content": r.output,
                "is_error": r.is_error,
            }
            for r in results
        ]
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": blocks})
print(reply.content[0].text)
