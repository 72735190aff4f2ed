//! A packet socket with a memory-mapped receive ring (`packet(7)`, `TPACKET_V2`).
//!
//! A ring needs no system call to read, and unlike a socket buffer its size is not capped by
//! `net.core.rmem_max`, which only root can raise.
#![allow(unsafe_code)]

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicU32, Ordering};

use socket2::{Domain, Socket, Type};

/// Room before the packet for the frame header and the link-layer address.
const FRAME_HEADROOM: usize = 128;
/// A multiple of every page size, and of every frame size up to it.
const BLOCK_BYTES: usize = 128 * 1024;

/// The most that one call of [`RingSocket::send`] takes.
pub const BATCH_PACKETS: usize = 16;

pub struct RingSocket {
    socket: Socket,
    interface: i32,
    frames: *mut u8,
    frame_bytes: usize,
    frame_count: usize,
    head: usize,
}

pub struct Frame<'ring> {
    pub wall_ns: u64,
    pub bytes: &'ring [u8],
    /// Addressed to this interface, rather than broadcast or overheard.
    pub for_us: bool,
    /// Addressed to one other MAC address.
    pub for_another: bool,
    /// Cut short, or with its checksum left to hardware.
    pub offloaded: bool,
}

fn checked(result: libc::c_int) -> io::Result<()> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

fn link_address(interface: i32, mac: [u8; 6]) -> libc::sockaddr_ll {
    let mut sll_addr = [0; 8];
    sll_addr[..6].copy_from_slice(&mac);
    libc::sockaddr_ll {
        sll_family: libc::AF_PACKET as u16,
        sll_protocol: (libc::ETH_P_IP as u16).to_be(),
        sll_ifindex: interface,
        sll_hatype: 0,
        sll_pkttype: 0,
        sll_halen: 6,
        sll_addr,
    }
}

fn set_option<T>(socket: &Socket, name: libc::c_int, value: &T) -> io::Result<()> {
    let (pointer, size) = (
        std::ptr::from_ref(value).cast(),
        size_of::<T>() as libc::socklen_t,
    );
    // SAFETY: the pointer and size describe `value`, which outlives the call.
    checked(unsafe { libc::setsockopt(socket.as_raw_fd(), libc::SOL_PACKET, name, pointer, size) })
}

impl RingSocket {
    pub fn open(interface: u32, mtu: u16, packets: usize) -> io::Result<RingSocket> {
        // No protocol yet, so that nothing arrives before the socket is bound to its interface.
        let socket = Socket::new(Domain::PACKET, Type::DGRAM, None)?;
        let frame_bytes = (usize::from(mtu) + FRAME_HEADROOM).next_power_of_two();
        let blocks = (packets.max(1) * frame_bytes).div_ceil(BLOCK_BYTES);
        let frame_count = blocks * BLOCK_BYTES / frame_bytes;
        let request = libc::tpacket_req {
            tp_block_size: BLOCK_BYTES as u32,
            tp_block_nr: blocks as u32,
            tp_frame_size: frame_bytes as u32,
            tp_frame_nr: frame_count as u32,
        };
        set_option(
            &socket,
            libc::PACKET_VERSION,
            &(libc::tpacket_versions::TPACKET_V2 as libc::c_int),
        )?;
        set_option(&socket, libc::PACKET_RX_RING, &request)?;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new shared mapping of the ring just requested; it aliases nothing.
        let frames = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                blocks * BLOCK_BYTES,
                access,
                libc::MAP_SHARED,
                socket.as_raw_fd(),
                0,
            )
        };
        if frames == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let ring = RingSocket {
            socket,
            interface: interface as i32,
            frames: frames.cast(),
            frame_bytes,
            frame_count,
            head: 0,
        };
        let address = link_address(ring.interface, [0; 6]);
        let size = size_of_val(&address) as libc::socklen_t;
        // SAFETY: the pointer and size describe `address`.
        checked(unsafe { libc::bind(ring.socket.as_raw_fd(), (&raw const address).cast(), size) })?;
        Ok(ring)
    }

    fn head_frame(&self) -> *mut u8 {
        self.frames.wrapping_add(self.head * self.frame_bytes)
    }

    fn head_status(&self) -> &AtomicU32 {
        // SAFETY: each frame starts with an aligned status word, shared only with the kernel.
        unsafe { AtomicU32::from_ptr(self.head_frame().cast()) }
    }

    /// The oldest frame, which stays until [`RingSocket::release`].
    pub fn peek(&self) -> Option<Frame<'_>> {
        let status = self.head_status().load(Ordering::Acquire);
        if status & libc::TP_STATUS_USER == 0 {
            return None;
        }
        let frame = self.head_frame();
        let address_offset =
            size_of::<libc::tpacket2_hdr>().next_multiple_of(libc::TPACKET_ALIGNMENT);
        // SAFETY: the kernel has handed this frame over and keeps off it until `release`, which
        // needs `&mut self`. It wrote the header and address, and the packet within the frame.
        let (header, address, bytes) = unsafe {
            let header = frame.cast::<libc::tpacket2_hdr>().read();
            let address = frame.add(address_offset).cast::<libc::sockaddr_ll>().read();
            let packet = frame.add(usize::from(header.tp_net));
            (
                header,
                address,
                std::slice::from_raw_parts(packet, header.tp_snaplen as usize),
            )
        };
        Some(Frame {
            wall_ns: u64::from(header.tp_sec) * 1_000_000_000 + u64::from(header.tp_nsec),
            bytes,
            for_us: address.sll_pkttype == libc::PACKET_HOST,
            for_another: address.sll_pkttype == libc::PACKET_OTHERHOST,
            offloaded: header.tp_snaplen < header.tp_len
                || status & libc::TP_STATUS_CSUMNOTREADY != 0,
        })
    }

    /// Gives the oldest frame, if there is one, back to the kernel.
    pub fn release(&mut self) {
        if self.head_status().load(Ordering::Acquire) & libc::TP_STATUS_USER != 0 {
            self.head_status()
                .store(libc::TP_STATUS_KERNEL, Ordering::Release);
            self.head = (self.head + 1) % self.frame_count;
        }
    }

    /// Sends each packet to its MAC address, and gives the number that could not be sent.
    pub fn send<'a>(&self, batch: impl Iterator<Item = ([u8; 6], &'a [u8])>) -> usize {
        let mut parts = [const { MaybeUninit::uninit() }; BATCH_PACKETS];
        let mut messages = [const { MaybeUninit::<libc::mmsghdr>::uninit() }; BATCH_PACKETS];
        let mut count = 0;
        for (((mac, bytes), part), message) in batch.zip(&mut parts).zip(&mut messages) {
            let data = libc::iovec {
                iov_base: bytes.as_ptr().cast_mut().cast(),
                iov_len: bytes.len(),
            };
            let (address, data) = part.write((link_address(self.interface, mac), data));
            // SAFETY: all zeros is a valid `mmsghdr`.
            let header = &mut message.write(unsafe { std::mem::zeroed() }).msg_hdr;
            header.msg_namelen = size_of_val(address) as libc::socklen_t;
            header.msg_name = std::ptr::from_mut(address).cast();
            header.msg_iov = data;
            header.msg_iovlen = 1;
            count += 1;
        }
        let (mut next, mut unsent) = (0, 0);
        while next < count {
            let rest = messages[next..].as_mut_ptr().cast();
            // SAFETY: the first `count` messages are filled in, and point into `parts` and the
            // batch, which outlive the call. The kernel only reads the packets.
            let sent =
                unsafe { libc::sendmmsg(self.socket.as_raw_fd(), rest, (count - next) as u32, 0) };
            // The call fails only if its first packet does.
            unsent += usize::from(sent <= 0);
            next += sent.max(1) as usize;
        }
        unsent
    }

    /// Packets that found the ring full since the last call.
    pub fn take_overflows(&self) -> io::Result<u64> {
        let mut stats = libc::tpacket_stats {
            tp_packets: 0,
            tp_drops: 0,
        };
        let mut size = size_of_val(&stats) as libc::socklen_t;
        let fd = self.socket.as_raw_fd();
        // SAFETY: the pointer and size describe `stats`.
        checked(unsafe {
            libc::getsockopt(
                fd,
                libc::SOL_PACKET,
                libc::PACKET_STATISTICS,
                (&raw mut stats).cast(),
                &mut size,
            )
        })?;
        Ok(u64::from(stats.tp_drops))
    }

    /// Fails once if the interface has gone down.
    pub fn check(&self) -> io::Result<()> {
        self.socket.take_error()?.map_or(Ok(()), Err)
    }
}

impl AsFd for RingSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for RingSocket {
    fn drop(&mut self) {
        // SAFETY: this is the mapping made in `open`, and no frame outlives `self`.
        unsafe { libc::munmap(self.frames.cast(), self.frame_count * self.frame_bytes) };
    }
}
