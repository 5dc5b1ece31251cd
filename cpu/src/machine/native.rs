//! Calls machine code, with the bounds that keep it within a launch's buffers.

use super::executable::Executable;
use super::run::Run;
use super::simd::{Handler, Simd, handler};
use super::{Machine, Row, View};
use crate::code::{Access, Op, Space};

/// An access of the machine code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reached {
    pub access: Access,
    pub is_written: bool,
    /// The bytes from one index to the next, and from one unit to the next.
    pub pitch: u64,
    unit_pitch: u64,
}

impl Reached {
    /// For batches of up to this many chunks, each of which has a row for each private word.
    pub fn new(access: Access, is_written: bool, chunks: usize) -> Self {
        let unit_pitch = match access.space {
            Space::Private => (chunks * size_of::<Row>()) as u64,
            _ => access.unit.into(),
        };
        Self { access, is_written, pitch: u64::from(access.scale) * unit_pitch, unit_pitch }
    }
}

/// Which indices of an access lie within its memory, in one launch.
#[repr(C)]
pub struct Bounds {
    /// The address of index zero. In workgroup and private memory, it counts from the chunk's own.
    pub base: usize,
    pub pitch: u64,
    /// Every index below this is in the memory, and at most `last`.
    pub count: u64,
    /// For each vector of a chunk: if the chunk's first index is below this, and the others follow
    /// it, those of that vector are below `count`.
    pub runs: [u64; 2],
    /// An index below this has a whole word in the memory, and one below the next has four.
    pub words: u64,
    pub quads: u64,
    /// An index below this has a whole word in the memory, at an offset that an `i32` holds.
    pub gathered: u32,
    pub last: u32,
}

impl Bounds {
    fn new(reached: Reached, run: &Run<'_>, width: usize) -> Self {
        fn extent<T>(units: &[T]) -> (usize, usize) {
            (units.as_ptr().expose_provenance(), units.len())
        }
        let (Reached { access, is_written, pitch, unit_pitch }, needs) =
            (reached, &run.program.needs);
        let (start, units) = match (access.space, run.view(access.space), access.unit) {
            (Space::Workgroup, _, 4) => (0, needs.workgroup_words as usize),
            (Space::Private, _, 4) => (0, needs.private_words as usize),
            (_, View::Writable(words, ..), 4) => extent(words),
            (_, View::Writable(_, halves, ..), 2) => extent(halves),
            (_, View::Writable(_, _, bytes, _), _) => extent(bytes),
            _ if is_written => unreachable!("a buffer that the kernel writes is lent exclusively"),
            (_, View::ReadOnly(words, ..), 4) => extent(words),
            (_, View::ReadOnly(_, halves, _), 2) => extent(halves),
            (_, View::ReadOnly(.., bytes), _) => extent(bytes),
        };
        let offset = u64::from(access.offset) * unit_pitch;
        let room = (units as u64 * unit_pitch).saturating_sub(offset);
        // How many indices have `size` bytes within `room`.
        let fitting = |room: u64, size: u64| match room.checked_sub(size) {
            Some(spare) => spare.checked_div(pitch).unwrap_or(u64::MAX).min(access.last.into()) + 1,
            None => 0,
        };
        let count = fitting(room, unit_pitch);
        Self {
            base: start.wrapping_add(offset as usize),
            pitch,
            count,
            runs: [1, 2].map(|vectors| count.saturating_sub((vectors * width - 1) as u64)),
            words: fitting(room, unit_pitch.max(4)),
            quads: fitting(room, unit_pitch.max(16)),
            gathered: fitting(room.min(1 << 31), unit_pitch.max(4)).min(1 << 31) as u32,
            last: access.last,
        }
    }
}

/// The third argument of a region's function.
#[repr(C)]
pub struct Context {
    pub constants: *const Row,
    pub bounds: *const Bounds,
    /// For each chunk, the word of `workgroup` at which its group's memory starts.
    pub workgroup_starts: *const u32,
    pub workgroup: *mut u32,
    pub private: *mut Row,
}

/// It takes the machine's registers, and a bit for each of one or more chunks.
type Function = unsafe extern "sysv64" fn(rows: *mut u8, chunks: u64, context: &Context);

/// The functions of a program's regions.
pub struct Assembly {
    pub code: Vec<u8>,
    /// Where each starts.
    pub entries: Vec<usize>,
    pub constants: Vec<Row>,
    /// What each of the bounds must describe.
    pub accesses: Vec<Reached>,
    /// How many rows they use: those of the registers, and then some of their own.
    pub rows: usize,
    /// The lanes of a vector.
    pub width: usize,
}

pub struct Native {
    code: Executable,
    assembly: Assembly,
}

impl Native {
    /// `None` if the host refuses executable memory.
    ///
    /// # Safety
    ///
    /// Each entry must be a [`Function`] that this processor can run. It may reach only the
    /// assembly's rows and constants, and memory at indices that it has compared with their bounds.
    /// The program that gets the result must have the placement that the code was made for.
    pub unsafe fn new(mut assembly: Assembly) -> Option<Self> {
        Some(Self { code: Executable::new(&std::mem::take(&mut assembly.code))?, assembly })
    }

    pub fn rows(&self) -> usize {
        self.assembly.rows
    }

    pub fn bounds(&self, run: &Run<'_>) -> Vec<Bounds> {
        self.assembly.accesses.iter().map(|&it| Bounds::new(it, run, self.assembly.width)).collect()
    }
}

pub fn handler() -> Handler {
    handler!(Simd::BASELINE, |machine, step| {
        let Op::Region(region) = step.op else { return };
        call(machine, region);
    })
}

#[inline(always)]
fn call(machine: &mut Machine<'_>, region: usize) {
    let linked = &machine.run.program.linked;
    let native = linked.native.as_ref().expect("a program with regions has their code");
    // Only the chunks of the batch have workgroup and private memory.
    let batch = u64::MAX >> (64 - machine.groups.1 * linked.group_chunks);
    let chunks = machine.chunks().0 & batch;
    if chunks == 0 {
        return;
    }
    let context = Context {
        constants: native.assembly.constants.as_ptr(),
        bounds: machine.bounds.as_ptr(),
        workgroup_starts: linked.workgroup_starts.as_ptr(),
        workgroup: machine.workgroup.as_ptr().cast::<u32>().cast_mut(),
        private: machine.private.as_mut_ptr(),
    };
    let entry = native.code.start().wrapping_add(native.assembly.entries[region]);
    // SAFETY: `Native::new` was promised a `Function` that stays within the assembly's rows, which
    // the machine has, and within these bounds, which are those of the buffers that its launch
    // borrows. What it writes is this thread's own, or atomics, which it moves as relaxed ones would.
    unsafe {
        std::mem::transmute::<*const u8, Function>(entry)(machine.rows.start(), chunks, &context);
    }
}
