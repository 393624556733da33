//go:build e2e && linux

package test

import (
	"context"
	"debug/elf"
	"debug/pe"
	"flag"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var bin = flag.String("bin", "", "a directory that has librepnode.so already, and takes what the tests build")

func TestMain(m *testing.M) {
	if flag.Parse(); *bin == "" {
		dir, err := os.MkdirTemp("", "repnode-c")
		if err != nil {
			log.Fatal(err)
		}
		defer os.RemoveAll(dir)
		*bin = dir
		if output, err := exec.Command("go", "build", "-buildmode=c-shared", "-o", filepath.Join(dir, "librepnode.so"), "..").CombinedOutput(); err != nil {
			log.Panicf("%v: %s", err, output)
		}
	}
	m.Run()
}

// command is cut off after a time that turns a hang into a failure.
func command(t testing.TB, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	return exec.CommandContext(ctx, name, args...)
}

func run(t testing.TB, name string, args ...string) string {
	t.Helper()
	output, err := command(t, name, args...).CombinedOutput()
	require.NoError(t, err, "%s: %s", name, output)
	return string(output)
}

const (
	c99     = "gcc -std=c99"
	cpp     = "g++ -std=c++11 -x c++"
	checked = c99 + " -g -fsanitize=address,undefined -fno-sanitize-recover=all" // which also finds what the library leaks or frees too soon
)

// compile builds a program against the library, and returns its path.
func compile(t testing.TB, compiler, source string) string {
	program, words := filepath.Join(t.TempDir(), "program"), strings.Fields(compiler)
	run(t, words[0], append(words[1:], "-Wall", "-Wextra", "-Werror", "-pedantic", "-I..", source, "-o", program,
		"-L"+*bin, "-Wl,-rpath,"+*bin, "-lrepnode", "-lm", "-pthread")...)
	return program
}

var exported = regexp.MustCompile(`\brepnode_\w+`)

func declared(t *testing.T) (names []string) {
	for _, m := range regexp.MustCompile(`(?m)^(?:int32_t |const char \*)(repnode_\w+)\(`).FindAllStringSubmatch(read(t, "../repnode.h"), -1) {
		names = append(names, m[1])
	}
	require.NotEmpty(t, names)
	return names
}

// That each has the header's prototype is checked when the library is compiled: see glue.h.
func TestTheLibraryExportsWhatTheHeaderDeclares(t *testing.T) {
	library, err := elf.Open(filepath.Join(*bin, "librepnode.so"))
	require.NoError(t, err)
	defer library.Close()
	symbols, err := library.DynamicSymbols()
	require.NoError(t, err)
	var names []string
	for _, symbol := range symbols {
		names = append(names, exported.FindAllString(symbol.Name, 1)...)
	}
	require.ElementsMatch(t, declared(t), names)
}

func TestTheHeaderServesC99AndCPlusPlus(t *testing.T) {
	for _, compiler := range []string{c99, cpp} {
		compile(t, compiler+" -Wconversion -Wshadow", "../../../examples/c/hello.c")
	}
}

func TestTheWindowsDLLExportsTheSameAndLinks(t *testing.T) {
	const cc = "x86_64-w64-mingw32-gcc"
	dir := t.TempDir()
	dll := filepath.Join(dir, "repnode.dll")
	run(t, "env", "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=1", "CC="+cc, "go", "build", "-buildmode=c-shared", "-o", dll, "..")

	_, table, found := strings.Cut(run(t, "x86_64-w64-mingw32-objdump", "-p", dll), "[Ordinal/Name Pointer] Table")
	require.True(t, found)
	require.ElementsMatch(t, declared(t), exported.FindAllString(table, -1))
	for _, symbol := range imports(t, dll) {
		require.Regexp(t, `(?i):(kernel32|msvcrt)\.dll$`, symbol, "a player would have to install that")
	}

	exe := filepath.Join(dir, "hello.exe")
	run(t, cc, "-std=c99", "-Wall", "-Wextra", "-Werror", "-I..", "../../../examples/c/hello.c", dll, "-o", exe)
	require.Contains(t, imports(t, exe), "repnode_update:repnode.dll")
}

func imports(t *testing.T, path string) []string {
	file, err := pe.Open(path)
	require.NoError(t, err)
	defer file.Close()
	symbols, err := file.ImportedSymbols()
	require.NoError(t, err)
	require.NotEmpty(t, symbols)
	return symbols
}
