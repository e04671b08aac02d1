#!/bin/sh
# Runs as root in the arm64 guest, and serves the test's own key until the test makes the file `done`.
mkdir /run/sshd
install -m 600 /opt/host_key /tmp/host_key
/usr/sbin/sshd -f /dev/null -h /tmp/host_key -o AuthorizedKeysFile=/opt/user_key.pub -o StrictModes=no \
  -o SetEnv=PATH=/opt:/usr/bin
until [ -e 'done' ]; do sleep 1; done
