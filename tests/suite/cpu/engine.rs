//! What is particular to the CPU: how it lays out lanes, its memory, and its functions.

use wgweave::lang::*;
use wgweave::prelude::*;
use wgweave::{DeviceKind, Error};

use crate::support::{bump, message, resident, runs_alone};

/// Whole chunks leave, continue and return at other times than their neighbours, and than lanes.
#[function]
fn wander(seed: u32, i: u32, group: u32) -> u32 {
    let (mut by_group, mut by_chunk, mut by_lane, mut index, mut flag) =
        (seed, 1u32, 0u32, i, false);
    'outer: for turn in 0..group % 5 + 2 {
        if (i / 16 + turn + seed).is_multiple_of(3) {
            by_chunk *= 3;
            continue;
        }
        let mut count = 0;
        while count < (i ^ seed) % 7 {
            count += 1;
            by_lane += count * turn;
            if index == 40 + seed {
                break 'outer;
            }
        }
        if group & 1 == turn & 1 {
            (by_group, index, flag) = (by_group + turn, index + 17, !flag);
        } else if index.wrapping_sub(seed) >= 1000 {
            return by_lane;
        }
        if i / 32 == turn + seed {
            break;
        }
        by_chunk += (index as i32 - 20 < turn as i32) as u32;
    }
    by_group + 10 * by_chunk + 1000 * by_lane + index % 48 + flag as u32
}

#[test]
fn values_that_are_alike_in_a_chunk_or_a_workgroup() {
    #[kernel(workgroup_size = SIZE)]
    fn walk<const SIZE: u32>(#[comptime] meets: bool, seed: u32, out: &mut [u32]) {
        if meets {
            workgroup_barrier();
        }
        out[global_id().x as usize] = wander(seed, global_id().x, workgroup_id().x);
    }
    let device = Device::cpu().unwrap();
    for meets in [false, true] {
        for kernel in
            [walk::<1>::kernel, walk::<24>::kernel, walk::<48>::kernel, walk::<1024>::kernel]
                .map(|it| it(meets))
        {
            let size = kernel.workgroup_size()[0];
            for seed in 0..12u32 {
                let groups = 2500u32.div_ceil(size);
                let mut out = device.zeros::<u32>((groups * size) as usize).unwrap();
                device
                    .execute_named(
                        &kernel,
                        Grid::groups(groups),
                        named! { "seed" => seed, "out" => &mut out },
                    )
                    .unwrap();
                let expected = (0..groups * size).map(|i| wander(seed, i, i / size));
                assert!(
                    expected.eq(out.to_vec().unwrap()),
                    "size {size}, seed {seed}, barrier {meets}"
                );
            }
        }
    }
}

#[test]
fn cooperative_matrices_of_f32_and_a_workgroup_that_cannot_hold_them() {
    #[kernel(workgroup_size = SIZE)]
    fn square<const SIZE: u32>(x: &[f32], out: &mut [f32]) {
        let (a, b) = (CoopA::<f32, 8>::load(x, 0, 8), CoopB::<f32, 8>::load_transposed(x, 0, 8));
        (CoopC::mul_add(a, b, CoopC::zero()) - CoopC::load(x, 0, 8)).store_transposed(out, 0, 8);
    }
    let (ramp, mut expected) = ((0..64).map(|i| i as f32).collect::<Vec<_>>(), [0.0; 64]);
    square::<16>(&ramp, &mut expected);
    for device in [Device::cpu().unwrap(), Device::checked().unwrap()] {
        let (x, mut out) = (device.tensor(&ramp).unwrap(), device.zeros(64).unwrap());
        square::<16>::launch(&device, Grid::groups(1), &x, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), expected);
        assert!(
            message(square::<8>::launch(&device, Grid::groups(1), &x, &mut out))
                .ends_with("a multiple of 16")
        );
    }
}

#[test]
fn memory_does_not_grow_with_the_grid() {
    #[kernel]
    fn count_last(count: &[Atomic<u32>]) {
        let mut tile = workgroup_memory::<[u32; 256]>();
        tile[local_index() as usize] = global_id().x;
        workgroup_barrier();
        if local_index() == 0 && tile[255] == global_id().x + 255 {
            count[0].fetch_add(1);
        }
    }
    if runs_alone("") {
        let device = Device::cpu().unwrap();
        let resident_after = |groups: u32| {
            let mut count = device.zeros(1).unwrap();
            count_last::launch(&device, Grid::groups(groups), &mut count).unwrap();
            assert_eq!(count.to_vec().unwrap(), [groups]);
            resident()
        };
        let small = resident_after(1000);
        assert!(resident_after(1 << 20) < small + (4 << 20));
    }
}

#[test]
fn auto_prefers_the_cpu_to_a_software_driver() {
    if runs_alone("unset WGWEAVE_DEVICE WGPU_ADAPTER_NAME") {
        let has_gpu = Device::adapters().iter().any(|it| !it.is_software());
        assert_eq!(Device::auto().unwrap().info().kind == DeviceKind::Cpu, !has_gpu);
    }
}

#[test]
fn what_needs_wgpu_says_so() {
    let device = Device::cpu().unwrap();
    assert!(matches!(
        device.blank_texture::<wgweave::lang::R32Uint>([1, 1]).unwrap().as_wgpu(),
        Err(Error::NotWgpu)
    ));
    assert!(matches!(device.zeros::<u32>(1).unwrap().as_wgpu(), Err(Error::NotWgpu)));
}

#[test]
fn tensors_travel_between_the_cpu_and_the_gpu() {
    let (cpu, gpu) = (Device::cpu().unwrap(), Device::gpu().unwrap());
    let values: Vec<u32> = (0..3_000_000).collect();
    let mut there = cpu.tensor(&values).unwrap().copy_to(&gpu).unwrap();
    bump::launch(&gpu, Grid::threads(values.len()), &mut there, 1).unwrap();
    assert!((1..=3_000_000).eq(there.copy_to(&cpu).unwrap().to_vec().unwrap()));
    assert!(
        message(bump::launch(&cpu, Grid::threads(1), &mut there, 1)).contains("on another device")
    );
}

#[test]
fn a_cpu_function_stands_in_on_the_cpu_alone_and_sees_each_evaluation() {
    // Unlike the kernel, so that the results tell which ran.
    let kernel = bump::kernel().with_cpu_function(|call| {
        let factor = call.parameter::<u32>("amount")?;
        call.output::<u32>("values")?.iter_mut().for_each(|value| *value *= factor);
        Ok(())
    });
    for (device, expected) in [(Device::cpu(), [1, 60]), (Device::checked(), [1, 13])] {
        let device = device.unwrap();
        let x = device.tensor(&[1u32, 2]).unwrap();
        let sequence = device.record("bump", |steps| {
            let args = Args::new().with("amount", 5u32);
            device.execute_named(
                &kernel,
                Grid::threads(1),
                args.with("values", &mut x.view(1..)?),
            )?;
            steps.expose("amount")
        });
        let sequence = sequence.unwrap();
        sequence.evaluate(Args::new()).unwrap();
        sequence.evaluate(named! { "amount" => 6u32 }).unwrap();
        assert_eq!(x.to_vec().unwrap(), expected);
    }
}

#[test]
fn a_cpu_function_that_fails_poisons_its_outputs() {
    let device = Device::cpu().unwrap();
    let wrong_type =
        bump::kernel().with_cpu_function(|call| Ok(call.output::<f32>("values").map(drop)?));
    let panicking = bump::kernel().with_cpu_function(|_| panic!("oh dear"));
    for (kernel, detail) in
        [(wrong_type, "it asked for `values: &mut [f32]`; "), (panicking, "oh dear")]
    {
        let mut x = device.zeros::<u32>(1).unwrap();
        let launched = device.execute_named(
            &kernel,
            Grid::groups(1),
            named! { "values" => &mut x, "amount" => 1u32 },
        );
        assert!(
            message(launched)
                .starts_with(&format!("the CPU function of kernel `bump` failed: {detail}"))
        );
        assert!(matches!(x.to_vec(), Err(Error::Poisoned { .. })));
    }
}
