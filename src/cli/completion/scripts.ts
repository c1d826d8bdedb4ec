// Each script passes the typed words back to `ballast completion`, so a saved one stays right after an upgrade.

const BASH = `_ballast() {
  local words line=\${COMP_LINE:0:COMP_POINT}
  # COMP_WORDS would split an address at its colon.
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  mapfile -t COMPREPLY < <(ballast completion bash -- "\${words[@]:1}" 2>/dev/null | cut -f 1)
}
complete -o default -F _ballast ballast`;

const ZSH = `#compdef ballast
_ballast() {
  local -a found=(\${(f)"$(ballast completion zsh -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=(\${found/$'\\t'/:})
  if (( $#found )); then _describe ballast found; else _files; fi
}
if [[ $funcstack[1] == _ballast ]]; then _ballast; else compdef _ballast ballast; fi`;

const FISH = `function __ballast_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l begun (commandline --current-token --cut-at-cursor)
    set -l found (ballast completion fish -- $words[2..] "$begun" 2>/dev/null)
    set -q found[1]; and printf '%s\\n' $found; or __fish_complete_path "$begun"
end
complete --command ballast --no-files --arguments '(__ballast_complete)'`;

export const SCRIPTS = { bash: BASH, zsh: ZSH, fish: FISH };
