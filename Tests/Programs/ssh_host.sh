#!/bin/bash
# Source it to start an sshd of the test's own on loopback. ssh then knows it as `one` and `two`.
# shellcheck source=Tests/Programs/ssh_client.sh
. "$P/ssh_client.sh"
mkdir remote_tmp
cat >sshd_config <<END
ListenAddress 127.0.0.1:$port
HostKey $PWD/host_key
AuthorizedKeysFile $PWD/user_key.pub
StrictModes no
PidFile none
SetEnv PATH=$PWD/.bin:/usr/bin:/bin TMPDIR=$PWD/remote_tmp
END
# As root, sshd needs its folder, which a service would have made.
[ "$(id -u)" != 0 ] || mkdir -p /run/sshd
/usr/sbin/sshd -D -f "$PWD/sshd_config" &
await "$SHARK_SSH one true"
