#!/bin/bash
# Source it to start an sshd of the test's own on loopback. ssh then knows it as `one` and `two`.
ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f user_key
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
mkdir remote_tmp
cat >sshd_config <<END
ListenAddress 127.0.0.1:$port
HostKey $PWD/host_key
AuthorizedKeysFile $PWD/user_key.pub
StrictModes no
PidFile none
SetEnv PATH=$PWD/.bin:/usr/bin:/bin TMPDIR=$PWD/remote_tmp
END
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
# As root, sshd needs its folder, which a service would have made.
[ "$(id -u)" != 0 ] || mkdir -p /run/sshd
/usr/sbin/sshd -D -f "$PWD/sshd_config" &
await "$SHARK_SSH one true"
