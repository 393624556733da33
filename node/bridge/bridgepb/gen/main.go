// Gen writes bridge.pb.go in the directory that it is given. It does the work of protoc and protoc-gen-go
// with Go alone, at the versions that its own go.mod pins.
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"

	"github.com/bufbuild/protocompile"
	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

func main() {
	if err := generate(os.Args[1], "bridge.proto"); err != nil {
		log.Fatal(err)
	}
}

func generate(dir, name string) error {
	compiler := protocompile.Compiler{
		Resolver: &protocompile.SourceResolver{ImportPaths: []string{dir}}, SourceInfoMode: protocompile.SourceInfoStandard,
	}
	files, err := compiler.Compile(context.Background(), name)
	if err != nil {
		return err
	}
	plugin, err := protogen.Options{}.New(&pluginpb.CodeGeneratorRequest{
		FileToGenerate: []string{name},
		ProtoFile:      []*descriptorpb.FileDescriptorProto{protodesc.ToFileDescriptorProto(files[0])},
	})
	if err != nil {
		return err
	}
	file := plugin.FilesByPath[name]
	code, err := gengo.GenerateFile(plugin, file).Content()
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, filepath.Base(file.GeneratedFilenamePrefix)+".pb.go"), code, 0o644)
}
