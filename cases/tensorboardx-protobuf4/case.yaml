title: "tensorboardX 2.5 ships old generated protobuf modules which the protobuf 4 runtime refuses to load."
source: https://github.com/lanpa/tensorboardX/issues/663
tags: [light]
symptom:
  exception: TypeError
  message: 'Descriptors cannot (not )?be created directly'
base:
  python: 3.9
  as_of: 2023-03-01
  packages:
    tensorboardx: 2.5
matrix:
  - name: as reported
  - name: the day before protobuf 4.21.1
    as_of: 2022-05-26
  - name: an older protobuf
    role: workaround
    packages: {protobuf: 3.20.1}
expect:
  - verdict: pass
  - where: {packages: {tensorboardx: "<=2.5", protobuf: ">=4"}}
    verdict: fail
