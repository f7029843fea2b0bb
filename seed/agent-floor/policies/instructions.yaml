# The host reads these by itself, and with them any file that they import with an @, a secret too.
# A file that is imported also goes by the name of the one that imports it.
policy: agent.instructions
version: 1
valid_from: always
restricts: [code.shell, code.write]
use: [call]
let:
  # The host keeps its copies of the project in .claude/worktrees.
  instructions: |
    written.filter(n,
      n.matches(r"/((claude|agents?|gemini|qwen)(\.[a-z]+)?|skill|copilot-instructions|[^/]*\.(instructions|prompt))\.md$")
      || n.replace("/.claude/worktrees/", "/").matches(r"/\.(claude|agents|codex|gemini|cursor|windsurf|continue|junie|kiro|roo|amazonq|(cursor|windsurf|cline|roo)?rules)(/|$)"))
rules:
  - id: changed
    require: instructions.size() == 0
    else: review
    because: This changes what ${instructions[0]} tells the agent, and which files are loaded with it.
