# Runs while an image is built. Packs /testbed into /opt/tthe/tree.tar, from which each workspace
# is filled, with a git history of one commit: whatever came before or after it is gone.
set -euo pipefail
for program in git patch tar timeout; do
  command -v "$program" >/dev/null || { echo "The image needs $program."; exit 1; }
done
[[ -n $(ls -A /testbed) ]] || { echo "The image has no code in /testbed."; exit 1; }
cd /testbed
git config --system --add safe.directory '*'

# Files that the old repository tracked stay tracked, even where .gitignore names them.
: >/opt/tthe/tracked
if [[ -e .git ]]; then
  git ls-files -z | while IFS= read -r -d '' path; do
    if [[ -f $path ]]; then printf '%s\0' "$path"; fi
  done >/opt/tthe/tracked
fi
find . -name .git -prune -exec rm -rf {} +

git init -q --template=
git symbolic-ref HEAD refs/heads/main
git config user.name agent
git config user.email agent@sandbox
git config core.quotePath false
git config gc.auto 0
# Unpacking changes inodes, which would make git read every file again.
git config core.checkStat minimal
git config core.trustCtime false
mkdir -p .git/info .git/objects/info
printf '%s\n' __pycache__ .pytest_cache '*.orig' '*.rej' >.git/info/exclude
git -c core.compression=1 add -A 2>/dev/null
git -c core.compression=1 update-index --add -z --stdin </opt/tthe/tracked
GIT_AUTHOR_DATE='946684800 +0000' GIT_COMMITTER_DATE='946684800 +0000' git commit -qm Start

# The objects stay in the image, so that a workspace's .git is a few small files.
mv .git/objects /opt/tthe/objects
mkdir -p .git/objects/info
echo /opt/tthe/objects >.git/objects/info/alternates
cp -r .git /opt/tthe/git
shopt -s dotglob
tar -cf /opt/tthe/tree.tar --sort=name --mode=u+rwX --owner=0 --group=0 -- *
cd /
rm -rf /testbed /opt/tthe/tracked
mkdir -m 1777 /testbed

# SWE-bench's images keep their packages in a conda environment, which is slow to activate.
: >/opt/tthe/environment
if [[ -d /opt/miniconda3/envs/testbed ]]; then
  set +eu
  source /opt/miniconda3/bin/activate testbed
  export -p | grep -E '^declare -x (PATH|CONDA_[A-Z_]+)=' >/opt/tthe/environment
fi
chmod -R a+rX /opt/tthe
