//! Thousands of tensors, steps and callbacks at once.

use std::sync::mpsc::{Sender, channel};

use wgweave::prelude::*;
use wgweave::{Result, wgpu};

use crate::support::{App, add_constant, bump, own_device, read, receive};

const MANY: u32 = 6000;

fn numbered(device: &Device) -> Result<Vec<Tensor<u32>>> {
    (0..MANY).map(|k| device.tensor(&[k; 3])).collect()
}

#[test]
fn small_tensors_keep_apart_however_many_there_are() -> Result<()> {
    let (device, grid) = (own_device(), Grid::threads(3));
    let mut all = numbered(&device)?;
    let [.., counts, copied, swapped, from, to] = &mut all[..] else { unreachable!() };
    add_constant::launch(&device, grid, from, 100, to)?;
    copied.copy_from(to)?;
    swapped.swap_with(from)?;
    counts.write(&[2, 1, 1])?;
    bump::launch(&device, IndirectGrid::threads(counts), &mut to.view(1..)?, 1)?;
    let last = Vec::from_iter(all[MANY as usize - 6..].iter().map(read));
    let expected = [[5994; 3], [2, 1, 1], [6098; 3], [5998; 3], [5997; 3], [6098, 6099, 6099]];
    assert_eq!(last, expected);

    all.retain(|it| read(it)[0] % 100 == 0);
    let fresh = (0..MANY).map(|_| device.zeros::<u32>(64).map(|it| (it.read(), it)));
    for (ticket, _) in fresh.collect::<Result<Vec<_>>>()? {
        assert_eq!(ticket.wait()?, [0; 64]);
    }
    assert!(all.iter().map(read).eq((0..MANY).step_by(100).map(|k| vec![k; 3])));
    all.clear();
    device.release_memory()?;
    assert_eq!((device.memory().used_bytes, device.memory().pooled_bytes), (0, 0));
    Ok(())
}

#[test]
fn they_take_few_of_wgpus_buffers_and_share_none_with_the_application() -> Result<()> {
    let app = App::open(wgpu::Features::empty());
    let device = app.join();
    let all = numbered(&device)?;
    assert!(device.stats().buffers_created < 2100, "{:?}", device.stats());
    let words = app.read(all[5000].as_wgpu()?.buffer().slice(..));
    assert_eq!((&words[..3], words[3..].iter().sum::<u32>()), (&[5000; 3][..], 0));
    Ok(())
}

#[test]
fn a_sequence_of_thousands_of_names_and_live_results() -> Result<()> {
    let (device, mut results) = (own_device(), Vec::new());
    let names = Vec::from_iter((0..3000).map(|k| k.to_string()));
    let sequence = device.record("wide", |steps| {
        names.iter().try_for_each(|name| {
            let mut x = device.uninit::<u32>(1)?;
            steps.upload(name, &mut x)?;
            steps.download(name, results.push_mut(wgweave_ops::add(&x, 1)?))
        })
    })?;
    let values = Vec::from_iter((0..3000u32).map(|k| [k]));
    let outputs = sequence.evaluate(names.iter().zip(&values).collect())?;
    for (name, [value]) in names.iter().zip(values) {
        assert_eq!(outputs.get::<u32>(name)?, [value + 1]);
    }
    Ok(())
}

#[test]
fn a_callback_can_submit_the_next_step_without_end() -> Result<()> {
    fn step(mut x: Tensor<u32>, done: Sender<u32>) {
        bump::launch(&x.device().clone(), Grid::threads(1), &mut x, 1).unwrap();
        x.read().on_done(move |values| match values.unwrap()[0] {
            count @ 4000 => done.send(count).unwrap(),
            _ => step(x, done),
        });
    }
    let (device, (done, finished)) = (own_device(), channel());
    step(device.zeros(1)?, done);
    assert_eq!(receive(&finished), 4000);
    Ok(())
}
