# These count MCP tools too. A call's arguments hold its session, so one session's calls do not repeat another's.
policy: agent.loops
version: 2
valid_from: always
restricts: ["*"]
let:
  connections: size(attempts(agent, "net.connect", duration("1m")))
rules:
  - id: repeats
    floor: true
    when: '!(action.name in ["sandbox.start", "net.connect"])'
    require: attempts(agent, action.name, duration("5m")).count(d, d.repeats) < 10
    because: The same call was made 10 times in five minutes.
    remedy: Try another way, or ask the user.
  - id: rate
    floor: true
    when: action.name != "net.connect"
    require: size(attempts(agent, "*", duration("1m"))) - connections < 120
    because: This agent has made 120 calls in a minute.
    remedy: Wait a minute.
  - id: connections
    floor: true
    when: action.name == "net.connect"
    require: connections < 120
    because: This agent has asked for 120 connections in a minute.
    remedy: Wait a minute.
