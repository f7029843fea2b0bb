# Sourced by test.sh and lint.sh. It copies the package to $work/package, beside the tools, and goes
# there, so that the checkout gets no node_modules. $work is removed at the end.
root=$(cd "$(dirname "$0")/../.." && pwd)
if ! tools=$("$root/clients/typescript/tools.sh"); then
  if [ "${CI:-}" = true ]; then
    exit 1
  fi
  echo "skipped: the TypeScript client needs npm, and Node.js 22.18 or micromamba"
  exit 0
fi
PATH="$tools/node/bin:$tools/node_modules/.bin:$PATH"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/package"
cp -R "$root"/clients/typescript/{src,examples,test,*.json,*.js} "$work/package"
ln -s "$tools/node_modules" "$work/package/node_modules"
cd "$work/package" || exit
