# These count MCP tools too. A call's arguments hold its session, so one session's calls do not repeat another's.
policy: agent.loops
version: 1
valid_from: always
restricts: ["*"]
rules:
  - id: repeats
    floor: true
    require: attempts(agent, action.name, duration("5m")).count(d, d.repeats) < 10
    because: The same call was made 10 times in five minutes.
    remedy: Try another way, or ask the user.
  - id: rate
    floor: true
    require: size(attempts(agent, "*", duration("1m"))) < 120
    because: This agent has made 120 calls in a minute.
    remedy: Wait a minute.
