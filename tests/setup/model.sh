# A real, very small chat model on a free loopback port.
# It speaks OpenAI's and Anthropic's APIs under the name `smollm2`.
start_model() {
    local program=$SUBSTRATE_SHARED/bin/local-model port
    [[ -x $program ]] && debian_package curl curl && debian_package python3 python3-venv &&
        "$program" setup >/dev/null || return
    port=$(free_port)
    in_background env PORT="$port" "$program" serve --threads 1 --log-disable
    export SUBSTRATE_TEST_MODEL_URL=http://127.0.0.1:$port
    answers "$SUBSTRATE_TEST_MODEL_URL/health"
}
start_model || absent model "$SUBSTRATE_SHARED/bin/local-model could not be started"
