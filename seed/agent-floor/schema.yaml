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
  Risk:                                 # what a sandbox does not contain
    kind: {type: string, enum: [sends, destroys, unclear]}
    text: string
  Credential:
    variable: string                    # of `precept run`; inside, it has a stand-in
    hosts: list<string>                 # the only ones that get the real value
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
    private_addresses: {type: list<string>, optional: true}  # the non-public addresses that it may have, or "unknown"
    unread_tls: {type: bool, optional: true}                 # a sandbox's TLS to it is relayed as it is
    review: {type: bool, optional: true}                     # a person decides on each new connection from a sandbox
  Sandbox:                              # additions to what `precept run` gives; a path may start with ~/
    agent: {type: string, indexed: true}     # a grant's name, or "*"
    project: {type: string, optional: true}  # only for the projects in this folder
    write: &list {type: list<string>, optional: true}
    read: *list
    caches: *list
    protect: *list
    hide: *list
    show: *list                              # exceptions to what is hidden
    environment: *list
    credentials: {type: list<Credential>, optional: true}
    seconds: &limit {type: int, optional: true}
    memory_mib: *limit
    processes: *limit
  Tool:                                 # one that may run although the hook cannot tell what it touches
    why: string
  Program:                              # likewise, by the name that the agent calls it by
    trusted: list<string>               # how such a command starts
actions:
  sandbox.start:                        # `precept run` asks this first
    effect: reversible
    args:
      command: string
      program: string
      project: string                   # absolute, with every link followed, as is home
      home: string
      disposable: bool
      output: {type: string, optional: true}
  net.connect:                          # and its proxy asks this for each host
    effect: irreversible
    args:
      host: string
      port: int
      private_address: {type: string, optional: true}   # what the name turned out to lead to, or "unknown"
      refused: {type: string, optional: true}           # why the proxy has refused it already
  # `precept hook` makes the rest of a tool call. It leaves out what is empty.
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
      risks: {type: list<Risk>, optional: true}         # sent only from a sandbox, and then even if empty
      setting: Setting
      digest: string                                    # of the tool's whole input, with its secrets
  code.read:  {effect: read, args: *call}
  code.write: {effect: reversible, args: *call}
  code.fetch: {effect: irreversible, args: *call}       # a URL can carry a secret out
  code.tool:  {effect: irreversible, args: *call}       # any other of the host's own tools
