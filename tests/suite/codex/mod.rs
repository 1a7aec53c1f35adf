//! The library on real Codex, with a scripted model.

mod answers;
mod connection;
mod context;
mod keep;
mod parent_view;
mod prepared;
mod release;
mod requests;
mod rights;
mod trace;

use btw_lab::World;

/// A real MCP server with the tools `ping` and `form`. The second asks the user to fill in a form.
const MCP_SERVER: &str = r#"
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\),.*/\1/p')
  case $line in
    *'"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"lab","version":"1"}}' ;;
    *'"tools/list"'*) reply '{"tools":[{"name":"ping","inputSchema":{"type":"object"}},{"name":"form","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}' ;;
    *'"name":"ping"'*) reply '{"content":[{"type":"text","text":"pong"}]}' ;;
    *'"name":"form"'*)
      echo '{"jsonrpc":"2.0","id":"f","method":"elicitation/create","params":{"message":"Name?","requestedSchema":{"type":"object","properties":{"name":{"type":"string"}}}}}'
      read -r answer
      case $answer in *decline*) verdict=declined ;; *) verdict=filled ;; esac
      reply "{\"content\":[{\"type\":\"text\",\"text\":\"form $verdict\"}]}" ;;
    *) [ -z "$id" ] || reply '{}' ;;
  esac
done"#;

/// The config of that server, which is named `lab`.
fn mcp_config(world: &World) -> String {
    format!("[mcp_servers.lab]\ncommand = {:?}\nrequired = true\n", world.script("mcp-server", MCP_SERVER))
}
