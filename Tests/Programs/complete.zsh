# Types its argument and a tab into an interactive zsh that has the completions in this folder, and prints the line.
zmodload zsh/zpty
print -r -- "fpath=($PWD \$fpath); autoload compinit; compinit -u -D; PS1='ready>'
show() { print -r -- \${BUFFER% } >line; print finished }; zle -N show; bindkey -e; bindkey '^T' show" >.zshrc
zpty shell TERM=dumb ZDOTDIR=$PWD zsh -di
zpty -r -m shell seen '*ready>*'
zpty -w -n shell "$1"$'\t\C-T'
zpty -r -m shell seen '*finished*'
zpty -d shell
cat line
