# Node.js, with the compiler and linter that the TypeScript SDK pins.
install_node_tools() (
    recent_node && cd engine/clients/typescript || exit
    cmp -s package-lock.json node_modules/.installed && exit
    npm ci --silent --ignore-scripts --no-audit --no-fund && cp package-lock.json node_modules/.installed
)
install_node_tools || absent node "there is no Node.js 20 or later, or npm could not install the SDK's tools"
