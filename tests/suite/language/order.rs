//! The order of evaluation, and copies against aliases.

use wgweave::prelude::*;

use crate::support::{device, read, tensor, zeros};

const SMALL: [u32; 5] = [0, 1, 2, 3, 7];

same_as_rust! {
    let_takes_a_snapshot(a: u32 = SMALL) -> u32 => {
        let mut x = a;
        let before = x;
        x += 10;
        let mut cells = [[a, 1], [2, 3]];
        let copy = cells;
        let mut row = cells[0];
        cells[0][0] = 50;
        row[1] = 60;
        before + x * 3 + copy[0][0] * 5 + row[0] * 7 + cells[0][1] * 11 + cells[0][0]
    }
    operands_go_left_to_right(a: u32 = SMALL) -> u32 => {
        let mut x = a;
        let sum = x + { x *= 2; x } * 10 + x * 100 + { x += 1; 0 };
        let cells = [x, { x += 1; x }, x.min({ x = 0; 99 })];
        sum + cells[0] * 1000 + cells[1] * 20_000 + cells[2] * 400_000 + x
    }
    the_right_side_of_an_assignment_goes_first(a: u32 = SMALL) -> u32 => {
        let mut cells = [0; 4];
        let mut i = 0;
        cells[i] = { i += 1; a + 1 };
        cells[{ i += 1; i }] = i as u32 + 5;
        let mut x = a;
        x *= 3;
        cells[3] = x;
        x += { x = 100; 1 };
        cells[0] + cells[1] * 10 + cells[2] * 100 + cells[3] + x * 1000
    }
    logic_is_lazy(a: u32 = SMALL) -> u32 => {
        let mut calls = 0;
        let both = a > 1 && { calls += 1; a < 7 };
        let either = a == 0 || { calls += 10; a == 3 } && { calls += 100; true };
        calls + 1000 * both as u32 + 2000 * either as u32
    }
}

#[kernel(workgroup_size = 1)]
fn reads_and_writes(cells: &mut [u32], tickets: &[Atomic<u32>]) {
    let first = cells[0];
    cells[0] = cells[1];
    cells[1] = first;
    cells[2] = tickets[0].fetch_add(1) * 10 + tickets[0].fetch_add(1);
    cells[tickets[0].fetch_add(1) as usize] = tickets[0].fetch_add(1);
    // Skipped, and then evaluated although nothing uses it.
    let _ = cells[0] == 0 && tickets[0].fetch_add(100) > 0;
    let _ = tickets[0].fetch_add(1000) + 1;
}

#[test]
fn effects_on_buffers_happen_once_and_in_order() {
    let mut expected = [5, 6, 0, 0, 0, 0];
    let (mut cells, mut tickets) = (tensor(&expected), tensor(&[1]));
    reads_and_writes::launch(device(), Grid::groups(1), &mut cells, &mut tickets).unwrap();

    let host_tickets = [Atomic::new(1)];
    reads_and_writes(&mut expected, &host_tickets);
    assert_eq!(expected, [6, 5, 12, 0, 3, 0]);
    assert_eq!(read(&cells), expected);
    assert_eq!(read(&tickets), [host_tickets[0].load()]);
}

#[test]
fn a_write_that_is_dropped_still_evaluates_its_value() {
    #[kernel(workgroup_size = 1)]
    fn past_the_end(cells: &mut [u32], tickets: &[Atomic<u32>]) {
        cells[cells.len()] = tickets[0].fetch_add(1);
    }
    let (mut cells, mut tickets) = (tensor(&[7]), zeros(1));
    past_the_end::launch(device(), Grid::groups(1), &mut cells, &mut tickets).unwrap();
    assert_eq!((read(&cells), read(&tickets)), (vec![7], vec![1]));
}
