# Prettier and markdownlint-cli2, which must leave entries alone.
install_formatters() {
    local folder=$cache/formatters packages=(prettier@3.10.3 markdownlint-cli2@0.22.1)
    export SUBSTRATE_TEST_FORMATTERS=$folder/node_modules/.bin
    recent_node || return
    [[ $(cat "$folder/installed" 2>/dev/null) == "${packages[*]}" ]] && return
    mkdir -p "$folder" &&
        npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$folder" "${packages[@]}" &&
        echo "${packages[*]}" >"$folder/installed"
}
install_formatters || absent formatters "they need Node.js 20, or npm could not install them"
