// The kernel's own types, as far as naming a file needs them. libbpf finds where the running kernel has these fields.
#ifndef SHARK_KERNEL_FILE_TYPES_H
#define SHARK_KERNEL_FILE_TYPES_H

#include <linux/types.h>
#include <stdbool.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct super_block {
  unsigned long s_magic;
};

struct inode {
  unsigned long i_ino;
  struct super_block *i_sb;
};

struct qstr {
  __u64 hash_len;
  const unsigned char *name;
};

struct dentry {
  struct dentry *d_parent;
  struct qstr d_name;
  struct inode *d_inode;
};

struct vfsmount {
  struct dentry *mnt_root;
};

struct mount {
  struct mount *mnt_parent;
  struct dentry *mnt_mountpoint;
  struct vfsmount mnt;
};

struct path {
  struct vfsmount *mnt;
  struct dentry *dentry;
};

struct file {
  struct path f_path;
  void *private_data;
};

struct fdtable {
  unsigned int max_fds;
  struct file **fd;
};

struct files_struct {
  struct fdtable *fdt;
};

struct fs_struct {
  struct path root;
  struct path pwd;
};

struct task_struct {
  struct files_struct *files;
  struct fs_struct *fs;
  __u64 start_time;
  void *perf_event_ctxp;
};

// Before Linux 6.2, a task had one context for hardware events and then one for all others.
struct task_struct___two_contexts {
  void *perf_event_ctxp[2];
};

struct pt_regs {
  unsigned long di, si, dx, r10, r8, orig_ax;
};

struct linux_binprm {
  const char *filename;
};

struct in6_addr {
  __u8 bytes[16];
};

struct sock_common {
  __u32 skc_daddr;
  __u32 skc_rcv_saddr;
  __u16 skc_dport;
  __u16 skc_num;
  unsigned short skc_family;
  struct in6_addr skc_v6_daddr;
  struct in6_addr skc_v6_rcv_saddr;
};

struct sock {
  struct sock_common __sk_common;
  __u16 sk_protocol;
  struct socket *sk_socket;
};

struct socket {
  short type;
  struct file *file;
  struct sock *sk;
};

struct sockaddr_un {
  unsigned short sun_family;
};

struct unix_address {
  int len;
  struct sockaddr_un name[];
};

struct unix_sock {
  struct unix_address *addr;
  struct sock *peer;
};
#pragma clang attribute pop

#endif
