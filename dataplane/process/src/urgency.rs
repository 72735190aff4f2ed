//! What an unprivileged thread can do about its place in the queue for a CPU.
#![allow(unsafe_code)]

use std::io::ErrorKind;
use std::time::Duration;

/// Shorter than the usual slice, and longer than a chain's turn, which is best not interrupted.
const SLICE_NS: u64 = 500_000;
const NICENESS: i32 = 10;
/// The testbed sets it for programs that share their machine with chains, each in its own session.
const SHARED_MACHINE: &str = "SATBED_SHARED_MACHINE";

/// Asks for exact timers and a short time slice, for the calling thread only.
///
/// From Linux 6.12, a thread that wakes with a shorter slice than the running one may pre-empt
/// it. Its share of the CPU stays the same, and earlier kernels ignore the request.
pub fn ask_for_prompt_wake_ups() -> nix::Result<()> {
    change_schedule(|attributes| attributes.sched_runtime = SLICE_NS);
    nix::sys::prctl::set_timerslack(1_000)
}

/// Lets the chains on a shared machine go first. Call it before any thread or child is started.
///
/// A chain's every packet wakes its receiver. Left to finish its turn, the chain is less late, and
/// the receiver takes all of that turn's packets at once.
pub fn give_way() {
    if std::env::var_os(SHARED_MACHINE).is_none() {
        return;
    }
    give_way_in_thread();
    // Where the kernel schedules by session, only the session's niceness counts. It lets the
    // whole machine change one every 100 ms, which must not hold up a timed start.
    std::thread::spawn(|| {
        for _ in 0..100 {
            match std::fs::write("/proc/self/autogroup", NICENESS.to_string()) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    std::thread::sleep(Duration::from_millis(35));
                }
                _ => return,
            }
        }
    });
}

/// Lets the process's other threads go first.
pub fn give_way_in_thread() {
    change_schedule(|attributes| {
        attributes.sched_policy = libc::SCHED_BATCH as u32;
        attributes.sched_nice = attributes.sched_nice.max(NICENESS);
    });
}

/// A policy that the user chose is left alone.
fn change_schedule(change: impl FnOnce(&mut libc::sched_attr)) {
    let size = size_of::<libc::sched_attr>() as u32;
    // SAFETY: all zeros is a valid `sched_attr`, and both calls get its address and size.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0
            && attributes.sched_policy == libc::SCHED_OTHER as u32
        {
            change(&mut attributes);
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}
