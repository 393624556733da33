version: v2
inputs:
  - directory: ../../node/bridge/bridgepb
plugins:
  - local: protoc-gen-es
    out: src/gen
    opt: target=ts
