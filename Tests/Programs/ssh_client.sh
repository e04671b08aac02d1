#!/bin/bash
# Source it to make keys, and to have Shark reach every host at a free port on loopback, which it leaves in $port.
ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f user_key
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
cat >ssh_config <<END
HostName 127.0.0.1
Port $port
IdentityFile $PWD/user_key
UserKnownHostsFile $PWD/known_hosts
StrictHostKeyChecking no
BatchMode yes
LogLevel error
END
export SHARK_SSH="ssh -F $PWD/ssh_config"
