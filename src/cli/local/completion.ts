import { excerpt, invalid } from '../../errors.ts'
import { localCommand } from '../command.ts'
import { print } from '../output.ts'

/** Each script hands the words so far to `<name> __complete`, so it never goes out of date. */
const SCRIPTS: Record<string, (name: string, fn: string) => string> = {
  bash: (name, fn) => `${fn}() {
  local line=\${COMP_LINE:0:COMP_POINT} words word
  read -ra words <<< "$line"
  [[ $line == *[[:space:]] ]] && words+=('')
  # Bash replaces only what follows the last : or = of a word.
  local last=\${words[\${#words[@]}-1]}
  local kept=\${last%"$2"}
  COMPREPLY=()
  while IFS= read -r word; do
    printf -v word %q "\${word#"$kept"}"
    COMPREPLY+=("$word")
  done < <(${name} __complete "\${words[@]:1}" 2>/dev/null)
}
complete -o default -F ${fn} ${name}`,

  zsh: (name, fn) => `#compdef ${name}
${fn}() {
  local -a found=(\${(f)"$(${name} __complete "\${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _${name} ]]; then ${fn} "$@"; else compdef ${fn} ${name}; fi`,

  fish: (name, fn) => `function ${fn}
  set -l last (commandline -ct)
  ${name} __complete (commandline -opc)[2..] "$last" 2>/dev/null | string match -e '' ; or __fish_complete_path "$last"
end
complete -c ${name} -f -a '(${fn})'`,
}

export default localCommand({
  args: ['<shell>'],
  choices: Object.keys(SCRIPTS),
  details: 'The shell is bash, zsh or fish. Have its start-up file source the output.',
  async run({ args: [shell = ''] }, { name }) {
    const script = Object.hasOwn(SCRIPTS, shell) && SCRIPTS[shell]
    if (!script) throw invalid(`there is no completion for ${excerpt(shell)}`, 'Choose bash, zsh or fish.')
    await print(script(name, `_${name.replace(/\W/g, '_')}_complete`))
  },
})
