package main

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"log"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
)

// kernels is package asm, so that layouts come from its declarations.
var kernels *types.Package

func declareTypes() {
	set := token.NewFileSet()
	var files []*ast.File
	for _, name := range []string{"../distance.go", "../motion.go", "../pack.go"} {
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
	at, err := gotypes.NewComponent(named(structName), base).Field(fieldName).Resolve()
	if err != nil {
		log.Fatal(err)
	}
	return at.Addr
}

func advance(at Mem, bytes int) { ADDQ(U32(bytes), at.Base) }
