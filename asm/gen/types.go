package main

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
)

// kernels is package asm, so that layouts come from its declarations.
var kernels *types.Package

func declareTypes() {
	set := token.NewFileSet()
	var files []*ast.File
	for _, name := range []string{"../distance.go", "../motion.go", "../move.go", "../pack.go", "../window.go"} {
		file, err := parser.ParseFile(set, name, nil, 0)
		if err != nil {
			log.Fatal(err)
		}
		files = append(files, file)
	}
	// Function bodies refer to what is about to be generated.
	config := types.Config{Importer: importer.Default(), IgnoreFuncBodies: true}
	var err error
	if kernels, err = config.Check("asm", set, files, nil); err != nil {
		log.Fatal(err)
	}
}

func named(name string) types.Type { return kernels.Scope().Lookup(name).Type() }

func sizeOf(name string) int { return int(gotypes.Sizes.Sizeof(named(name))) }

// field returns the address of a field of the struct at base.
func field(base Mem, structName, fieldName string) Mem {
	s, _ := named(structName).Underlying().(*types.Struct)
	fields := slices.Collect(s.Fields())
	i := slices.IndexFunc(fields, func(f *types.Var) bool { return f.Name() == fieldName })
	if i < 0 {
		log.Fatalf("%s has no field %s", structName, fieldName)
	}
	return base.Offset(int(gotypes.Sizes.Offsetsof(fields)[i]))
}

func advance(at Mem, bytes int) { ADDQ(U32(bytes), at.Base) }
