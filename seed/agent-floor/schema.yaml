sources:
  operator: {feeds: ["*"], fresh_for: ever}  # people keep these lists
records:
  Path:
    real: string                        # absolute, with every link followed
    names: list<string>                 # all that it goes by, in lower case; for a deep folder, the hidden names in it too
    deep: {type: bool, optional: true}  # all that is in the folder is touched
  Address:
    host: string
    port: int
  Command:
    program: string
    text: string
  Setting:
    session: string
    dir: string
    project: string
    server: Address                     # Precept's
    secrets: list<string>               # the hook's tokens and keys, as in Path.names
    setup: list<string>                 # its binary, its certificates and the settings that run it
nodes:
  Host:                                 # one that the agent may reach, by its name
    ports: list<int>
  Tool:                                 # one that may run although the hook cannot tell what it touches
    why: string
  Program:                              # likewise, by the name that the agent calls it by
    trusted: list<string>               # how such a command starts
# `precept hook` makes these of a tool call. It leaves out what is empty.
actions:
  code.shell:
    effect: irreversible
    args: &call
      tool: string
      command: {type: string, optional: true}
      url: {type: string, optional: true}
      unsandboxed: {type: bool, optional: true}
      reads: {type: list<Path>, optional: true}
      writes: {type: list<Path>, optional: true}
      addresses: {type: list<Address>, optional: true}
      variables: {type: list<string>, optional: true}
      unknown: {type: list<Command>, optional: true}    # of which only the words are known
      unseen: {type: list<string>, optional: true}      # what else cannot be told beforehand
      setting: Setting
      digest: string                                    # of the tool's whole input, with its secrets
  code.read:  {effect: read, args: *call}
  code.write: {effect: reversible, args: *call}
  code.fetch: {effect: irreversible, args: *call}       # a URL can carry a secret out
  code.tool:  {effect: irreversible, args: *call}       # any other of the host's own tools
