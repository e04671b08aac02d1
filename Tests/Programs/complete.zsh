# Types its argument and a tab into an interactive zsh that has the completions in this folder, and prints the line.
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell "fpath=($PWD \$fpath); autoload compinit; compinit -uD"
zpty -w shell 'show() { print -r -- ${BUFFER% } >line; exit }; zle -N show; bindkey "^X" show'
zpty -w -n shell "$1"$'\t\C-X'
zpty -r shell >/dev/null
cat line
