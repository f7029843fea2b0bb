# The agent may not reach what judges it.
policy: agent.control
version: 1
valid_from: always
restricts: [code.shell, code.read, code.write, code.fetch]
use: [call]
let:
  server: args.setting.server
  # A machine has many names for itself.
  at_server: |
    addresses.filter(a, a.port == server.port && (a.host == server.host || a.host.matches(r"(^|\.)localhost$|^127\.|^0\.0\.0\.0$|^::")))
  # Each is touched by its name, or as a part of a folder above it.
  private: |
    touched.filter(n, n.matches(r"/(precept-data|\.config/precept|application support/precept)(/|$)")
      || args.setting.secrets.exists(s, (n + "/").startsWith(s + "/")))
    + args.setting.secrets.filter(s, (reads + writes).exists(p, has(p.deep) && p.names.exists(n, n == "/" || s.startsWith(n + "/"))))
  setup: |
    written.filter(n, n in args.setting.setup
      || n.matches(r"/\.claude(/(settings[^/]*|agents|commands|hooks|plugins|skills|shell-snapshots|session-env)(/.*)?)?$")
      || n.matches(r"/\.(claude|mcp)\.json$|^(/private)?/etc/claude-code(/|$)|/application support/claudecode(/|$)"))
    + args.setting.setup.filter(s, writes.exists(p, has(p.deep) && p.names.exists(n, n == "/" || s.startsWith(n + "/"))))
rules:
  - id: address
    floor: true
    require: at_server.size() == 0
    because: That is Precept's own address.
  - id: cli
    floor: true
    require: '!unknown.exists(c, c.text.lowerAscii().matches(r"(^|[\s;&|(/])precept($|[\s;&|)])"))'
    because: The agent may not run precept.
    remedy: Ask the user to.
  - id: tokens
    floor: true
    require: >
      !args.?variables.orValue([]).exists(v, v.startsWith("PRECEPT_")) && !unknown.exists(c, c.text.contains("PRECEPT_"))
    because: The agent may not read or set Precept's variables.
  - id: data
    floor: true
    require: private.size() == 0
    because: ${private[0]} is Precept's own.
  - id: settings
    floor: true
    require: setup.size() == 0
    because: A change to ${setup[0]} could turn the hook off.
    remedy: Ask the user to make it.
