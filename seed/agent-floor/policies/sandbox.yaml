# The bounds of `precept run`. To add to them, load a Sandbox fact; see the README.
policy: agent.sandbox
version: 1
valid_from: always
permits: [sandbox.start]
let:
  added: |
    (find("Sandbox", "agent", "*") + find("Sandbox", "agent", agent.id))
      .filter(s, !has(s.project) || (args.project + "/").startsWith(s.project.endsWith("/") ? s.project : s.project + "/"))
  system: |
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/home/linuxbrew/.linuxbrew",
     "/opt/conda", "/opt/go", "/opt/gradle", "/opt/hostedtoolcache", "/opt/java", "/opt/maven/bin", "/opt/maven/boot", "/opt/maven/lib", "/opt/rh"]
  etc: |
    ["alternatives", "ca-certificates", "claude-code", "crypto-policies", "debian_version", "fonts", "group", "java", "java-8-openjdk",
     "java-11-openjdk", "java-17-openjdk", "java-21-openjdk", "java-25-openjdk", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "locale.alias",
     "localtime", "magic", "maven/logging", "maven/m2.conf", "mime.types", "nsswitch.conf", "os-release", "passwd", "pki/ca-trust", "pki/java",
     "pki/tls/cert.pem", "pki/tls/certs", "pki/tls/openssl.cnf", "protocols", "python3", "services", "ssl/cert.pem", "ssl/certs",
     "ssl/openssl.cnf", "terminfo", "timezone"].map(name, "/etc/" + name)
  # Never a folder that also has credentials, as ~/.cargo, ~/.gradle, ~/.m2 and ~/.local/share have.
  toolchains: |
    ["~/.local/bin", "~/.local/lib", "~/.asdf", "~/.tool-versions", "~/.local/share/mise", "~/.rbenv",
     "~/go/bin", "~/sdk", "~/.goenv",
     "~/.nvm", "~/.volta", "~/.fnm", "~/.local/share/fnm", "~/.nodenv", "~/.bun/bin", "~/.deno/bin", "~/.npm-global/bin", "~/.npm-global/lib",
     "~/.pyenv", "~/.local/share/uv/python", "~/.local/share/uv/tools", "~/.local/share/pipx/venvs", "~/.local/pipx/venvs",
     "~/.local/share/pypoetry/venv", "~/.rustup", "~/.cargo/bin", "~/.cargo/env", "~/.sdkman/candidates", "~/.jdks", "~/.jenv"]
    + ["miniconda3", "miniforge3", "anaconda3"].map(conda, ["bin", "envs", "include", "lib", "ssl"].map(part, "~/" + conda + "/" + part)).flatten()
  # Claude Code itself, and the settings that have it run the hook.
  host_files: |
    ["~/.local/share/claude", "~/.claude/local", "~/.claude/settings.json", "~/.claude/CLAUDE.md"]
  caches: |
    ["~/.cache", "~/go/pkg", "~/.npm", "~/.yarn/berry", "~/.local/share/pnpm/store", "~/.bun/install/cache",
     "~/.cargo/registry", "~/.cargo/git", "~/.m2/repository", "~/.m2/wrapper", "~/.gradle"]
  # What git or the host would run later, outside.
  protected: |
    [".git/hooks", ".git/config", ".claude/settings.json", ".claude/settings.local.json", ".claude/hooks", ".mcp.json"]
  secrets: |
    [".env", ".env.*", ".envrc", ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".pgpass", ".pypirc", ".git-credentials",
     ".credentials.json", "id_rsa", "id_ecdsa", "id_ed25519", "precept-data",
     ".dev.vars", ".dev.vars.*", ".sentryclirc", ".terraformrc", "credentials.tfrc.json", "*.tfstate", "*.tfstate.backup", ".vault-token",
     ".vault_pass", ".s3cfg", ".boto", ".my.cnf", "master.key", "secrets.toml"]
  variables: |
    ["PATH", "USER", "LOGNAME", "SHELL", "TERM", "COLORTERM", "NO_COLOR", "LANG", "LANGUAGE", "LC_*", "TZ", "CI",
     "GOROOT", "GOFLAGS", "GOTOOLCHAIN", "CGO_ENABLED", "CC", "CXX", "JAVA_HOME", "NVM_DIR", "VOLTA_HOME", "NODE_ENV",
     "PYENV_ROOT", "PYENV_VERSION", "VIRTUAL_ENV", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN",
     "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"]
  seconds: added.filter(s, has(s.seconds)).map(s, s.seconds)
  memory_mib: added.filter(s, has(s.memory_mib)).map(s, s.memory_mib)
  processes: added.filter(s, has(s.processes)).map(s, s.processes)
  in_home: 'args.project.startsWith(args.home + "/") ? "~" + args.project.substring(args.home.size()) : ""'
rules:
  - id: home
    floor: true
    require: args.project != "/" && !(args.home + "/").startsWith(args.project + "/")
    because: ${args.project} is the home folder, or holds it.
    remedy: Run it in a project's folder.
  - id: system
    floor: true
    require: |
      args.project.matches(r"^(/[^/]+)+$") && !args.project.matches(r"/\.\.?(/|$)")
      && !args.project.matches(r"^/(home|media|mnt|opt|root|run|srv|tmp|usr|usr/local|usr/src|var|var/(lib|log|tmp)|home/[^/]+)$")
      && !args.project.matches(r"^/(boot|dev|etc|nix|proc|snap|sys|run/(user|precept|systemd)|var/(run|spool))(/|$)")
      && !args.project.matches(r"^(/usr(/local)?)?/(s?bin|lib(32|64|x32|exec)?)(/|$)|^/usr(/local)?/(etc|include|share)(/|$)")
    because: ${args.project} is a folder of the system.
    remedy: Run it in a project's folder.
  - id: settings
    floor: true
    require: |
      !in_home.matches(r"^~/(bin|\.[^/]+|\.local/(share|state))$|^~/\.config/(autostart|gcloud|gh|git|precept|systemd)(/|$)")
      && !toolchains.exists(t, (in_home + "/").startsWith(t + "/"))
      && !args.project.split("/").exists(name, name in secrets)
    because: ${args.project} holds the user's settings, secrets or programs.
    remedy: Run it in a project's folder.
  - id: paths
    obligations:
      write: |
        ([args.project] + added.map(s, s.?write.orValue([])).flatten()).map(p, p.startsWith("~/") ? args.home + p.substring(1) : p)
      read: |
        (system + etc + toolchains + host_files + added.map(s, s.?read.orValue([])).flatten())
          .map(p, p.startsWith("~/") ? args.home + p.substring(1) : p)
      caches: |
        (caches + added.map(s, s.?caches.orValue([])).flatten()).map(p, p.startsWith("~/") ? args.home + p.substring(1) : p)
      protect: protected + added.map(s, s.?protect.orValue([])).flatten()
      hide: |
        {"names": secrets + added.map(s, s.?hide.orValue([])).flatten(),
         "except": [".env.example", ".env.sample", ".env.template", ".env.*.example", ".env.*.sample", ".env.*.template", ".dev.vars.example"]
           + added.map(s, s.?show.orValue([])).flatten()}
  - id: variables
    obligations:
      environment: variables + added.map(s, s.?environment.orValue([])).flatten()
      credentials: added.map(s, s.?credentials.orValue([])).flatten()
  - id: limits
    obligations:
      limits: |
        {"seconds": seconds.size() > 0 ? math.least(seconds) : 28800,
         "memory_mib": memory_mib.size() > 0 ? math.least(memory_mib) : 8192,
         "processes": processes.size() > 0 ? math.least(processes) : 2048}
