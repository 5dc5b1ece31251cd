//! Machine code against the interpreter, on instructions that no kernel's source could choose so freely.
//!
//! Each buffer ends at a page that cannot be reached, so even a read that nothing uses would crash.

mod random;

use region::{Allocation, Protection};
use wgweave_dsl::__private::Lent;

use self::random::{BUFFERS, Generator, Random};
use super::{compile, emit, regions};
use crate::code::{Access, Code, Instruction, LANES, Op, Register, Space, Uniformity};
use crate::lower::{Grouping, Needs};
use crate::machine::run::{Buffer, Launch, Program};
use crate::machine::{Linked, Placement, Simd};

/// Memory that ends at an unreachable page. What is never used of it takes no room.
struct Guarded {
    pages: Allocation,
    len: usize,
}

impl Guarded {
    fn new(len: usize) -> Self {
        let page = region::page::size();
        let len = len.next_multiple_of(page);
        let pages = region::alloc(len + page, Protection::READ_WRITE).unwrap();
        let guard = pages.as_ptr::<u8>().wrapping_add(len);
        // SAFETY: the page is the last of a new allocation, and nothing refers to it.
        unsafe { region::protect(guard, page, Protection::NONE) }.unwrap();
        Self { pages, len }
    }

    /// The last `len` bytes.
    fn end(&mut self, len: usize) -> &mut [u8] {
        // SAFETY: these pages are writable and initialised, and are borrowed exclusively.
        let all = unsafe { std::slice::from_raw_parts_mut(self.pages.as_mut_ptr(), self.len) };
        &mut all[self.len - len..]
    }
}

/// The program for the interpreter, and for machine code if this processor can run that.
fn programs(code: &Code, needs: impl Fn() -> Needs, invocations: usize) -> Vec<Program> {
    let (simd, placement) = (Simd::detect(), Placement::new(code, &needs(), invocations).unwrap());
    let compiled = compile(code, &needs(), invocations, simd);
    assert_eq!(compiled.is_some(), simd.compiled_lanes().is_some());
    let program = |linked| Program {
        linked,
        needs: needs(),
        workgroup_size: [invocations as u32, 1, 1],
        is_checked: false,
        steps: 0,
    };
    let interpreted = Linked::new(code, &needs(), &placement, simd, false);
    [interpreted].into_iter().chain(compiled).map(program).collect()
}

fn run<'a>(program: &Program, groups: u32, buffers: impl IntoIterator<Item = Lent<'a>>) {
    let buffer = |bytes| Buffer { bytes, size: [0; 3], written: None };
    let launch = Launch { groups: [groups, 1, 1], words: &[], step_budget: u64::MAX };
    program.run(&launch, &mut Vec::from_iter(buffers.into_iter().map(buffer))).unwrap();
}

#[test]
fn random_instructions_do_as_in_the_interpreter() {
    const BYTES: usize = 16 << 10;
    let count = std::env::var("WGWEAVE_COMPILED_PROGRAMS").map_or(400, |it| it.parse().unwrap());
    let mut memory = [(); BUFFERS].map(|()| Guarded::new(BYTES));
    let mut random = Random(u64::MAX);
    let noise = Vec::from_iter((0..BYTES + BUFFERS).map(|_| random.word() as u8));
    for seed in 0..count {
        let case = Generator::case(seed);
        let outcome = |program: &Program| {
            for (position, memory) in memory.iter_mut().enumerate() {
                memory.end(BYTES).copy_from_slice(&noise[position..][..BYTES]);
            }
            let lent = memory.iter_mut().zip(case.buffers).map(|(memory, (len, is_writable))| {
                let bytes = memory.end(len);
                if is_writable { Lent::Exclusive(bytes) } else { Lent::Shared(bytes) }
            });
            run(program, case.groups, lent);
            memory.each_mut().map(|it| it.end(BYTES).to_vec())
        };
        let programs = programs(&case.code, || case.needs(), case.invocations);
        let outcomes = Vec::from_iter(programs.iter().map(outcome));
        for outcome in &outcomes[1..] {
            let differs = (0..BUFFERS).find(|&it| outcome[it] != outcomes[0][it]);
            assert_eq!(differs, None, "a buffer differs with seed {seed}");
        }
    }
}

/// It needs no such processor, so a wrong operand shows on every machine.
#[test]
fn random_instructions_encode_for_avx512() {
    for case in (0..50).map(Generator::case) {
        let (needs, invocations) = (case.needs(), case.invocations);
        let (code, regions) = regions::split(case.code);
        let placement = Placement::new(&code, &needs, invocations).unwrap();
        assert_eq!(emit::assemble(&regions, &placement, LANES).entries.len(), regions.len());
    }
}

/// x86 gathers at signed offsets of 32 bits.
#[cfg(target_pointer_width = "64")]
#[test]
fn a_gather_reaches_beyond_two_gibibytes() {
    const BYTES: usize = (4 << 30) - 4;
    const EDGES: [usize; 2] = [1 << 31, BYTES];
    let mut memory = Guarded::new(BYTES);
    let source = memory.end(BYTES);
    for at in EDGES.into_iter().flat_map(|edge| edge - 1024..BYTES.min(edge + 1024)) {
        source[at] = (at % 251 + 1) as u8;
    }
    for (unit, scale) in [(1, 1), (2, 1), (4, 1), (4, 3), (4, 4)] {
        let access = |position, unit, scale, stride| {
            let space = Space::Buffer { position, is_writable: position == 2 };
            Access { space, unit, scale, offset: 0, last: u32::MAX, stride }
        };
        let instruction = |op, over, inputs: &[u32], output: Option<u32>| Instruction {
            op,
            over,
            inputs: inputs.iter().copied().map(Register).collect(),
            outputs: output.into_iter().map(Register).collect(),
            target: None,
        };
        use Uniformity::*;
        let code = Code {
            prologue: vec![instruction(Op::Constant(0), Uniform, &[], Some(1))],
            body: vec![
                instruction(Op::Load(access(0, 4, 1, Some(1))), Varying, &[1], Some(2)),
                instruction(Op::Load(access(1, unit, scale, None)), Varying, &[2], Some(3)),
                instruction(Op::Store(access(2, 4, 1, Some(1))), Varying, &[1, 3], None),
            ],
            storage: vec![Subgroup, Uniform, Varying, Varying],
            marks: 0,
        };
        let needs = || Needs { grouping: Grouping::Workgroup, ..Needs::default() };
        let (unit, pitch) = (usize::from(unit), usize::from(unit) * scale as usize);
        for program in programs(&code, needs, LANES) {
            for (edge, back) in (0..40).flat_map(|back| EDGES.map(|edge| (edge, back))) {
                let first = (edge / pitch - back) as u32;
                let indices: [u32; LANES] =
                    std::array::from_fn(|lane| first.wrapping_add(lane as u32 ^ 1));
                let expected = indices.map(|index| {
                    let bytes = source.get(index as usize * pitch..).and_then(|it| it.get(..unit));
                    bytes.unwrap_or_default().iter().rfold(0, |word, &it| word << 8 | u32::from(it))
                });
                let mut found = [7u32; LANES];
                let (from, to) = (bytemuck::bytes_of(&indices), bytemuck::bytes_of_mut(&mut found));
                run(&program, 1, [Lent::Shared(from), Lent::Shared(source), Lent::Exclusive(to)]);
                assert_eq!(found, expected, "{unit} of each {pitch} bytes, from {first}");
            }
        }
    }
}
