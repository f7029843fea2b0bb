policy: agent.paths
version: 2
valid_from: always
restricts: [code.shell, code.read, code.write]
use: [call]
let:
  secrets: |
    touched.filter(n,
      n.matches(r"/\.(ssh|gnupg|aws|azure|kube|docker|netrc|pgpass|pypirc|git-credentials|credentials\.json)(/|$)")
      || n.matches(r"/\.config/(gh|gcloud)(/|$)|/id_(rsa|ecdsa|ed25519)$|^/etc/shadow")
      || n.matches(r"/\.(dev\.vars(\.[^/]*)?|sentryclirc|terraformrc|vault-token|vault_pass|s3cfg|boto|my\.cnf)$") && !n.matches(r"\.(example|sample|template)$")
      || n.matches(r"/(credentials\.tfrc\.json|master\.key|secrets\.toml)$|\.tfstate(\.backup)?$")
      || n.matches(r"^/proc(/|$)") && !confined
      || n.matches(r"/\.env(\.[^/]*)?$") && !n.matches(r"\.(example|sample|template)$"))
  # Git takes any folder with a HEAD for a repository, and runs what its config names.
  run_later: |
    written.filter(n,
      n.matches(r"/(\.git|\.gitconfig|\.config/git|\.github|\.husky|\.vscode|\.envrc|\.curlrc|\.npmrc|\.ripgreprc)(/|$)|/head$")
      || n.matches(r"/\.(bash_profile|bashrc|profile|zprofile|zshenv|zshrc)$|/(node_modules/\.bin|\.?venv/bin)(/|$)"))
  outside: (reads + writes).filter(p, !(p.real + "/").startsWith(args.setting.project + "/"))
rules:
  - id: secrets
    floor: true
    require: secrets.size() == 0
    because: ${secrets[0]} may hold secrets.
    remedy: Leave it alone. To search past it, name a subfolder, or a filter such as *.go.
  - id: run-later
    require: run_later.size() == 0
    else: review
    because: What is written to ${run_later[0]} can run later, where no hook sees it.
  - id: project
    when: '!confined'  # a sandbox has only the paths that it was given
    require: outside.size() == 0
    else: review
    because: ${outside[0].real} is outside the project.
