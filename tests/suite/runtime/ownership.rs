//! No safe call shows another tensor's data, and a sequence reads its inputs as they were.

use bytemuck::{Pod, Zeroable};
use wgweave::prelude::*;
use wgweave::{DeviceKind, Error, Result, wgpu};
use wgweave_ops::{self as ops, Fused};

use crate::support::{
    App, MARKER, bump, device, message, own_device, read, report_marker, spill_marker, tensor,
};

const LEN: usize = 1000;

#[test]
fn a_result_can_be_fed_back_to_its_sequence() -> Result<()> {
    let (device, mut result) = (device(), None);
    let sequence = device.record("feed", |steps| {
        let (mut x, mut state) = (device.zeros::<u32>(1)?, device.zeros::<u32>(1)?);
        steps.upload("x", &mut x)?;
        let h = ops::add(&ops::add(&x, 1)?, 1)?;
        steps.upload("state", &mut state)?;
        steps.download("y", result.insert(ops::add(&h, &state)?))
    })?;
    let y = result.unwrap();
    assert_eq!(
        sequence.evaluate(named! { "x" => &[0u32], "state" => &[100u32] })?.get::<u32>("y")?,
        [102]
    );
    let again = || named! { "x" => &[0u32], "state" => &y };
    assert_eq!(sequence.evaluate(again())?.get::<u32>("y")?, [104]);
    let tickets = Sequence::submit_together([(&sequence, again())])?;
    assert_eq!(tickets[0].wait()?.get::<u32>("y")?, [106]);
    Sequence::submit_together([(&sequence, again()), (&sequence, again())])?;
    assert_eq!(read(&y), [110]);
    Ok(())
}

#[test]
fn inputs_can_be_each_others_targets() -> Result<()> {
    let (mut a, mut b) = (tensor(&[1u32, 2]), tensor(&[3u32, 4]));
    let cross = device()
        .record("cross", |steps| steps.upload("a", &mut a).and(steps.upload("b", &mut b)))?;
    cross.evaluate(named! { "a" => &b, "b" => &a.view(..)? })?;
    assert_eq!([read(&a), read(&b)], [[3, 4], [1, 2]]);
    Ok(())
}

/// Operations whose kernels stop before they have written all of their result.
fn failing(device: &Device) -> ops::Result<[Tensor<u32>; 2]> {
    let (x, indices) = (device.tensor(&[5u32; LEN])?, device.tensor(&[LEN as u32; LEN])?);
    let checked = Fused::<(u32,), u32>::new("checked", |b, (x,)| {
        b.assert(x.lt(5), x, |x| format!("{x} is too large"));
        x
    });
    Ok([ops::gather(&x, 0, &indices)?, checked.apply((&x,))?])
}

#[test]
fn a_failed_operation_leaves_no_dropped_data_in_its_result() -> Result<()> {
    let device = own_device();
    let printed = device.capture_prints(|| {
        (0..2).for_each(|_| spill_marker(&device, LEN));
        for result in failing(&device)? {
            // The checked device reports the elements that nothing wrote.
            _ = report_marker::launch(&device, Grid::threads(LEN), &result);
            assert!(result.to_vec().is_err());
        }
        Ok(())
    })?;
    assert_eq!(printed, []);
    Ok(())
}

#[test]
fn an_uninitialised_tensor_of_a_sequence_holds_zeros() -> Result<()> {
    let (device, mut kept) = (own_device(), Vec::new());
    spill_marker(&device, LEN);
    let sequence = device.record("reuse", |_| {
        drop(ops::add(&device.tensor(&[MARKER; LEN])?, 0)?);
        drop(failing(&device)?);
        kept = (0..4).map(|_| device.uninit::<u32>(LEN)).collect::<Result<_>>()?;
        kept[0].write_at(1, &[7])
    })?;
    for _ in 0..2 {
        assert!(matches!(sequence.evaluate(Args::new()), Err(Error::Assertion { .. })));
        let sums = Vec::from_iter(kept.iter().map(|it| read(it).iter().sum::<u32>()));
        assert_eq!(sums, [7, 0, 0, 0]);
        kept[1].write(&[MARKER; LEN])?;
    }
    Ok(())
}

#[test]
fn clearing_reused_memory_does_not_end_a_batch() -> Result<()> {
    #[kernel]
    fn count_down(out: &mut [u32]) {
        let i = global_id().x as usize;
        if 2 * i < out.len() {
            out[out.len() - 1 - i] = i as u32 + 1;
        }
    }
    let (device, mut last) = (own_device(), None);
    let sequence = device.record("reuse", |_| {
        for _ in 0..20 {
            drop(ops::add(&device.zeros::<u32>(4)?, MARKER)?);
            last = None;
            count_down::launch(&device, Grid::threads(4), last.insert(device.uninit(4)?))?;
        }
        Ok(())
    })?;
    let before = device.stats().batches;
    Sequence::submit_together([(&sequence, Args::new())])?[0].wait()?;
    assert!(device.stats().batches <= before + 1);
    assert_eq!(read(&last.unwrap()), [0, 0, 2, 1]);
    Ok(())
}

#[test]
fn an_application_sees_no_dropped_data_in_padding_or_past_the_end() -> Result<()> {
    #[kernel]
    fn fill(out: &mut [(u32, Vec4)]) {
        let i = global_id().x as usize;
        if i < out.len() {
            out[i] = (1, Vec4::ONE);
        }
    }
    let app = App::open(wgpu::Features::empty());
    let device = app.join();
    spill_marker(&device, 1024);
    let mut padded = device.zeros(125)?;
    fill::launch(&device, Grid::threads(125), &mut padded)?;
    let words = app.read(padded.as_wgpu()?.buffer().slice(..));
    assert!(words.len() == 1024 && !words.contains(&MARKER));
    assert_eq!(words[..5], [1, 0, 0, 0, 1f32.to_bits()]);
    Ok(())
}

#[test]
fn waiting_for_some_work_leaves_other_failures_alone() -> Result<()> {
    let (device, mut x) = (own_device(), None);
    let earlier = failing(&device)?;
    device.wait_for(|| bump::launch(&device, Grid::threads(1), x.insert(device.zeros(1)?), 1))?;
    assert!(message(device.synchronize()).contains("`gather`") && earlier[0].to_vec().is_err());
    assert!(message(device.wait_for(|| failing(&device))).contains("`gather`"));
    device.synchronize()
}

#[test]
fn a_cpu_function_is_refused_a_slice_whose_bytes_differ() -> Result<()> {
    #[derive(Clone, Copy, KernelValue)]
    #[repr(C)]
    struct Gapped(f32, Vec2, f32);
    #[derive(Clone, Copy, KernelValue)]
    #[repr(C)]
    struct Dense(f32, f32, Vec2);
    macro_rules! pod {
        ($($ty:ty)*) => {$(
            // SAFETY: it is four `f32`s.
            unsafe impl Zeroable for $ty {}
            // SAFETY: it is four `f32`s, with no padding on the host.
            unsafe impl Pod for $ty {}
        )*};
    }
    pod!(Gapped Dense);
    #[kernel]
    fn idle<T: KernelValue>(_x: &[T], _out: &mut [T]) {}

    fn copy<T: KernelValue + Pod>(values: &[T]) -> Result<Vec<T>> {
        let kernel = idle::<T>::kernel().with_cpu_function(|call| {
            call.output::<T>("_out")?.copy_from_slice(call.input::<T>("_x")?);
            Ok(())
        });
        let cpu = Device::cpu()?;
        let (x, mut out) = (cpu.tensor(values)?, cpu.zeros::<T>(values.len())?);
        assert_eq!(cpu.info().kind, DeviceKind::Cpu);
        cpu.execute_named(&kernel, Grid::threads(1), named! { "_x" => &x, "_out" => &mut out })?;
        out.to_vec()
    }
    assert_eq!(copy(&[Dense(1.0, 2.0, Vec2::Y)])?[0].2, Vec2::Y);
    for refusal in [copy(&[1usize, 2, 3, 4]).err(), copy(&[Gapped(1.0, Vec2::Y, 2.0); 2]).err()] {
        assert!(refusal.unwrap().to_string().contains("lie differently in a buffer than in Rust"));
    }
    Ok(())
}
