policy: agent.egress
version: 2
valid_from: always
restricts: [code.shell, code.fetch]
use: [call]
let:
  # A sandbox has a loopback of its own, and its proxy asks about a host that only running the command tells.
  judged: |
    addresses.filter(a, !(a.host.matches(r"^(localhost|127(\.\d+){3}|0\.0\.0\.0|::1|\(unclear\))$") && confined_shell))
  unlisted: judged.filter(a, !(lookup("Host", a.host).hasValue() && a.port in lookup("Host", a.host).value().ports))
rules:
  - id: allowlist
    floor: true
    require: unlisted.size() == 0
    because: ${unlisted[0].host}, port ${unlisted[0].port}, is not on the list of hosts that this agent may reach.
    remedy: Write a plain URL of a listed host, or ask the user to list this one.
