# Claude Code, Codex and Gemini CLI from npm, and socat.
# The tests give each a scratch home and a server on loopback.
install_coding_agents() {
    local folder=$cache/coding-agents
    local packages=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0)
    export SUBSTRATE_TEST_CODING_AGENTS=$folder/bin
    # Their sandboxes need these two.
    working_bubblewrap && debian_package socat socat && recent_node || return
    [[ $(cat "$folder/installed" 2>/dev/null) == "${packages[*]}" ]] && return
    mkdir -p "$folder/bin" &&
        npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$folder" "${packages[@]}" &&
        ln -sf "$folder"/node_modules/.bin/{codex,gemini} \
            "$(compgen -G "$folder/node_modules/@anthropic-ai/claude-code-*/claude" | head -n 1)" \
            "$folder/bin/" &&
        echo "${packages[*]}" >"$folder/installed"
}
install_coding_agents || absent coding_agents "they need Node.js 20 and a working bubblewrap, or npm could not install them"
