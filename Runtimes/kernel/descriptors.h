// Says what is behind a descriptor, from the kernel's own tables.
#ifndef SHARK_KERNEL_DESCRIPTORS_H
#define SHARK_KERNEL_DESCRIPTORS_H

#include <linux/magic.h>

#include "../records/names.h"
#include "file_types.h"
#include "maps.h"

enum { LONGEST_PATH = 4096, LONGEST_PART = 256, MOST_PATH_STEPS = 512, LONGEST_SOCKET_PATH = 108 };
enum { WORKING_FOLDER = -100, UNIX_FAMILY = 1, IPV4_FAMILY = 2, IPV6_FAMILY = 10 };

struct name_room {
  struct shark_name name;
  char text[LONGEST_PATH + LONGEST_PART];
  // The walk from a file up to the root of its process.
  struct dentry *entry, *root_entry;
  struct vfsmount *mount, *root_mount;
};

MAP(rooms, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct name_room, 1);

enum { GO_ON, STOP };

static long step_to_parent(__u32 step, void *context) {
  (void)step;
  (void)context;
  struct name_room *room = element(&rooms, 0);
  if (!room) return STOP;
  struct dentry *entry = room->entry;
  struct vfsmount *mount = room->mount;
  if (entry == room->root_entry && mount == room->root_mount) {
    room->name.kind = SHARK_NAME_FILE;
    return STOP;
  }
  if (entry == BPF_CORE_READ(mount, mnt_root)) {
    struct mount *whole = (void *)mount - bpf_core_field_offset(struct mount, mnt);
    struct mount *parent = BPF_CORE_READ(whole, mnt_parent);
    if (parent == whole) room->name.kind = SHARK_NAME_FILE;
    room->entry = BPF_CORE_READ(whole, mnt_mountpoint);
    room->mount = (void *)parent + bpf_core_field_offset(struct mount, mnt);
    return parent == whole ? STOP : GO_ON;
  }
  __u32 used = room->name.length;
  if (used >= LONGEST_PATH) return STOP;
  long length = bpf_probe_read_kernel_str(room->text + used, LONGEST_PART, BPF_CORE_READ(entry, d_name.name));
  if (length <= 0) return STOP;
  room->name.length = used + length;
  room->entry = BPF_CORE_READ(entry, d_parent);
  if (room->entry != entry) return GO_ON;
  // Of the files that are in no folder, only a memfd has a name of its own.
  if (BPF_CORE_READ(entry, d_inode, i_sb, s_magic) == TMPFS_MAGIC) room->name.kind = SHARK_NAME_FILE;
  return STOP;
}

static __always_inline void read_unix_socket(struct name_room *room, struct unix_sock *unix_socket) {
  struct sock *peer = BPF_CORE_READ(unix_socket, peer);
  room->name.socket.peer_inode = BPF_CORE_READ(peer, sk_socket, file, f_path.dentry, d_inode, i_ino);
  struct unix_address *address = BPF_CORE_READ(unix_socket, addr);
  __u64 length = (__u64)BPF_CORE_READ(address, len) - sizeof(unsigned short);
  if (length > LONGEST_SOCKET_PATH) return;
  void *path = (void *)address + bpf_core_field_offset(struct unix_address, name) + sizeof(unsigned short);
  if (bpf_probe_read_kernel(room->text, length, path) == 0) room->name.length = length;
}

static __always_inline void read_socket(struct name_room *room, struct socket *socket) {
  struct shark_socket *found = &room->name.socket;
  struct sock *inner = BPF_CORE_READ(socket, sk);
  struct sock_common *common = &inner->__sk_common;
  room->name.kind = SHARK_NAME_SOCKET;
  found->type = BPF_CORE_READ(socket, type);
  found->family = BPF_CORE_READ(common, skc_family);
  if (found->family == UNIX_FAMILY && bpf_core_type_exists(struct unix_sock)) read_unix_socket(room, (void *)inner);
  if (found->family != IPV4_FAMILY && found->family != IPV6_FAMILY) return;
  found->protocol = BPF_CORE_READ(inner, sk_protocol);
  found->own_port = BPF_CORE_READ(common, skc_num);
  found->peer_port = BPF_CORE_READ(common, skc_dport);
  if (found->family == IPV4_FAMILY) {
    bpf_core_read(found->own_address, sizeof(__u32), &common->skc_rcv_saddr);
    bpf_core_read(found->peer_address, sizeof(__u32), &common->skc_daddr);
  } else if (bpf_core_field_exists(common->skc_v6_daddr)) {
    bpf_core_read(found->own_address, sizeof found->own_address, &common->skc_v6_rcv_saddr);
    bpf_core_read(found->peer_address, sizeof found->peer_address, &common->skc_v6_daddr);
  }
}

static __always_inline __u64 mix(__u64 hash, __u64 value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 32;
}

// Does all but walk a path, and returns a hash that changes whenever the name may have.
static __always_inline __u64 look_at_descriptor(struct name_room *room, struct task_struct *task, int descriptor) {
  __builtin_memset(&room->name, 0, sizeof room->name);
  room->name.descriptor = descriptor;
  room->entry = NULL;
  struct file *file = NULL;
  if (descriptor != WORKING_FOLDER) {
    struct fdtable *table = task->files->fdt;
    if ((__u32)descriptor < table->max_fds) bpf_probe_read_kernel(&file, sizeof file, table->fd + descriptor);
    if (!file) return 0;
  }
  struct dentry *entry = file ? BPF_CORE_READ(file, f_path.dentry) : BPF_CORE_READ(task, fs, pwd.dentry);
  room->mount = file ? BPF_CORE_READ(file, f_path.mnt) : BPF_CORE_READ(task, fs, pwd.mnt);
  struct inode *inode = BPF_CORE_READ(entry, d_inode);
  room->name.inode = BPF_CORE_READ(inode, i_ino);
  __u64 hash = mix(mix(mix((__u64)entry, (__u64)room->mount), room->name.inode), BPF_CORE_READ(entry, d_name.hash_len));
  unsigned long magic = BPF_CORE_READ(inode, i_sb, s_magic);
  if (magic == PIPEFS_MAGIC) {
    room->name.kind = SHARK_NAME_PIPE;
  } else if (magic == ANON_INODE_FS_MAGIC) {
    long length = bpf_probe_read_kernel_str(room->text, LONGEST_PART, BPF_CORE_READ(entry, d_name.name));
    room->name.kind = length > 0 ? SHARK_NAME_ANONYMOUS : SHARK_NAME_UNKNOWN;
    room->name.length = length > 0 ? length - 1 : 0;
  } else if (magic == SOCKFS_MAGIC) {
    read_socket(room, BPF_CORE_READ(file, private_data));
    const __u64 *words = (const __u64 *)&room->name.socket;
#pragma unroll
    for (unsigned index = 0; index < sizeof room->name.socket / sizeof *words; index++) hash = mix(hash, words[index]);
    hash = mix(hash, room->name.length);
  } else {
    room->entry = entry;
  }
  return hash;
}

// A path that is too long or too deep stays unknown.
static __always_inline void finish_description(struct name_room *room, struct task_struct *task) {
  if (!room->entry) return;
  room->root_entry = BPF_CORE_READ(task, fs, root.dentry);
  room->root_mount = BPF_CORE_READ(task, fs, root.mnt);
  bpf_loop(MOST_PATH_STEPS, step_to_parent, NULL, 0);
}

#endif
