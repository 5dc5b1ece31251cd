//! `wgweave run` and `wgweave inspect`.

use serde_json::json;
use wgweave::{Device, TensorFile};

use super::{assert_fails, command, json, succeed};

const MOVE: &str = "struct Body { at: vec3f, id: u32 }
struct Step { time: f32, wind: vec3f }
@group(0) @binding(0) var<storage, read_write> bodies: array<Body>;
@group(0) @binding(1) var<storage> speeds: array<vec3f>;
@group(0) @binding(2) var<storage, read_write> moved: array<vec3f>;
@group(1) @binding(0) var<uniform> step: Step;
override renumbers = false;

@compute @workgroup_size(2)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    moved[id.x] = (speeds[id.x] + step.wind) * step.time;
    bodies[id.x].at += moved[id.x];
    bodies[id.x].id += u32(renumbers);
}

@fragment fn shade() {}
";

/// The path of a file that only one test uses.
fn file(name: &str, contents: impl AsRef<[u8]>) -> String {
    let path = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, contents).unwrap();
    path
}

#[test]
fn arguments_come_from_the_command_line_on_every_device() {
    let shader = file("line.wgsl", MOVE);
    let bodies = r#"bodies=[{"at": [0, 0, 1], "id": 7}, {"id": 8, "at": [1, 1, 1]}]"#;
    for device in ["gpu", "cpu", "checked"] {
        let rest =
            ["speeds=1,2,3,4,5,6", "moved=zeros:2", "time=.5", "wind=[1,0,0]", "renumbers=true"];
        let report = json(&[&["run", &shader, "--device", device, bodies], &rest[..]].concat());
        let expected = json!({
            "bodies": [{"at": [1.0, 1.0, 2.5], "id": 8}, {"at": [3.5, 3.5, 4.0], "id": 9}],
            "moved": [[1.0, 1.0, 1.5], [2.5, 2.5, 3.0]],
        });
        assert_eq!(report["results"], expected);
    }
    let whole = [
        "run",
        &shader,
        "bodies=zeros:2",
        "speeds=zeros:2",
        "moved=zeros:2",
        r#"step={"time": 2, "wind": [1, "inf", 0]}"#,
    ];
    assert!(succeed(&whole).0.ends_with("moved = [[2.0, \"inf\", 0.0], [2.0, \"inf\", 0.0]]\n"));
}

#[test]
fn results_are_saved_and_serve_as_inputs() {
    let (shader, inputs, saved) =
        (file("stored.wgsl", MOVE), file("in.safetensors", ""), file("out.safetensors", ""));
    let (cpu, mut tensors) = (Device::cpu().unwrap(), TensorFile::new());
    tensors
        .insert(
            "speeds",
            &cpu.tensor_with_shape([2, 3], &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0]).unwrap(),
        )
        .unwrap();
    tensors.insert("time", &cpu.tensor(&[wgweave::f16::from_f32(2.0)]).unwrap()).unwrap();
    tensors.save(&inputs).unwrap();
    succeed(&[
        "run",
        &shader,
        "--inputs",
        &inputs,
        "--save",
        &saved,
        "bodies=zeros:2",
        "moved=zeros:2",
        "wind=zeros",
    ]);
    let moved = TensorFile::open(&saved).unwrap().load::<f32>(&cpu, "moved").unwrap();
    assert_eq!(
        (moved.shape(), moved.to_vec().unwrap()),
        (&[2, 3][..], vec![2.0, 4.0, 6.0, 8.0, 10.0, 12.0])
    );

    let again = json(&["run", &shader, "--inputs", &saved, "speeds=@moved", "step=1,0,0,0"]);
    assert_eq!(again["results"]["bodies"][1]["at"], json!([16.0, 20.0, 24.0]));
}

#[test]
fn textures_and_samplers() {
    let source = "@group(0) @binding(0) var image: texture_2d<f32>;
        @group(0) @binding(1) var how: sampler;
        @group(0) @binding(2) var out: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
            textureStore(out, id.xy, textureSampleLevel(image, how, vec2(f32(id.x) * 0.5 + 0.75, 0.5), 0.0));
        }";
    for device in ["gpu", "checked"] {
        let arguments = [
            "run",
            &file("image.wgsl", source),
            "--device",
            device,
            "image=[[0.2,1]]",
            "how=nearest,repeat",
            "out=zeros:2x1",
        ];
        assert_eq!(
            json(&arguments)["results"]["out"],
            json!([[[255, 0, 0, 255], [51, 0, 0, 255]]])
        );
    }
}

#[test]
fn inspect_lists_entry_points_bindings_and_layouts() {
    let utf16: Vec<u8> = format!("\u{feff}{}", MOVE.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let report = json(&["inspect", &file("saved.wgsl", utf16)]);
    assert_eq!(
        report,
        json(&["inspect", &file("latin.wgsl", [b"// gr\xf6\xdfe\n", MOVE.as_bytes()].concat())])
    );
    assert_eq!(report["entry_points"][1], json!({ "name": "shade", "stage": "fragment" }));
    let speeds = json!({
        "name": "speeds", "kind": "read", "required": true, "group": 0, "binding": 1,
        "type": "array<vec3<f32>>", "size": 16, "stride": 16,
    });
    assert_eq!(report["entry_points"][0]["bindings"][1], speeds);
    assert_eq!(report["structs"]["Step"]["members"][1]["offset"], 16);
    let (text, _) = succeed(&["inspect", &file("plain.wgsl", MOVE)]);
    assert!(
        text.starts_with("compute advance\n  workgroup size: 2, 1, 1\n")
            && text.contains("struct Step, of 32 bytes"),
        "{text}"
    );
}

#[test]
fn errors_name_the_argument_or_the_line() {
    let shader = file("wrong.wgsl", MOVE);
    for (arguments, expected) in [
        (&["bodies=zeros:2"][..], "nothing was passed for `speeds`, `moved`"),
        (&["body=1"], "there is no argument `body`"),
        (&["bodies"], "write NAME=VALUE"),
        (&["bodies=1,2,3,-4"], "`bodies`: -4 is no `u32`"),
        (
            &["speeds=1,2"],
            "`speeds`: it takes one or more elements of 3 numbers each, and was given 2",
        ),
        (
            &["speeds=[[1,2,3],[4,5]]"],
            "`speeds`: in element 1, it takes 3 numbers, and was given 2",
        ),
        (&[r#"bodies=[{"at":[1,2,3]}]"#], "the member `id` is missing"),
        (&["time=1e99"], "`time`: 1e+99 is no `f32`"),
        (&["time=soon"], "`time`: this is neither JSON nor a list of numbers"),
        (&["moved=zeros"], "write `zeros:1000`"),
        (&["moved=zeros:4000000000x4000000000"], "`moved`: "),
        (&["moved=@x"], "give its file with `--inputs`"),
        (&["--entry", "main"], "has no entry point `main`; it has `advance`"),
        (&["--device", "abacus"], "there is no adapter `abacus`"),
        (
            &[
                "--device",
                "checked",
                "bodies=zeros:2",
                "speeds=zeros:1",
                "moved=zeros:2",
                "step=zeros",
            ],
            "at line 11 of the WGSL",
        ),
    ] {
        assert_fails(command(&["run", &shader]).args(arguments), expected);
    }
    assert_fails(
        &mut command(&["inspect", &file("broken.wgsl", "\nfn f() { x; }")]),
        "broken.wgsl:2:",
    );
    assert_fails(&mut command(&["inspect", "missing.wgsl"]), "`missing.wgsl` cannot be read");
    assert_fails(&mut command(&["inspect", &file("wide.wgsl", b"f\0n\0")]), "save it as UTF-8");
}
