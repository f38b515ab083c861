# Ollama from conda-forge, on a free loopback port, with the weights that model.sh fetched, as `smollm2`.
start_ollama() {
    local weights=${LOCAL_MODEL_DIR:-$(dirname "$cache")/substrate-local-model}
    local ollama=(env HOME="$cache/ollama" OLLAMA_NO_CLOUD=1) program=$cache/ollama/bin/ollama
    [[ -v SUBSTRATE_TEST_MODEL_URL ]] || return
    [[ -x $program ]] ||
        micromamba create -qy -p "$cache/ollama" -c conda-forge 'ollama=0.24.0=cpu*' >/dev/null ||
        return
    export SUBSTRATE_TEST_OLLAMA_URL=http://127.0.0.1:$(free_port)
    ollama+=(OLLAMA_HOST="$SUBSTRATE_TEST_OLLAMA_URL" "$program")
    in_background "${ollama[@]}" serve &>"$cache/ollama/log"
    # Ollama takes tools only for a model whose template names them.
    cat >"$cache/ollama/Modelfile" <<MODEL
FROM $weights/smollm2-135m-instruct.gguf
PARAMETER num_thread 1
TEMPLATE """{{ if .Tools }}{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
MODEL
    answers "$SUBSTRATE_TEST_OLLAMA_URL" &&
        "${ollama[@]}" create smollm2 -f "$cache/ollama/Modelfile" &>>"$cache/ollama/log"
}
start_ollama || absent ollama "Ollama needs the local model and micromamba, or did not start"
