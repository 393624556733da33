package secure

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func saved(t *testing.T) (Keys, string) {
	k, dir := must(GenerateKeys()), filepath.Join(t.TempDir(), "keys [1]")
	require.NoError(t, k.Save(dir))
	return k, dir
}

func TestKeysRoundTrip(t *testing.T) {
	k, dir := saved(t)
	assert.Equal(t, k, must(LoadKeys(dir)))
	if runtime.GOOS != "windows" {
		for _, name := range []string{nodeKeyFile, tokenKeyFile} {
			assert.EqualValues(t, 0o600, must(os.Stat(filepath.Join(dir, name))).Mode())
		}
	}

	rotating := maps.Clone(k.TokenKeys)
	maps.Copy(rotating, must(GenerateKeys()).TokenKeys)
	for name, part := range map[string]Keys{
		"none":     {},
		"node":     {Node: k.Node, NodePublic: k.NodePublic, TokenKeys: k.TokenKeys},
		"rotating": {TokenKeys: rotating},
		"backend":  {NodePublic: k.NodePublic, Signer: k.Signer, TokenKeys: rotating},
	} {
		dir := t.TempDir()
		require.NoError(t, part.Save(dir))
		assert.Equal(t, part, must(LoadKeys(dir)), name)
	}
}

func TestLoadDerivesTheNodesPublicKeyButNoTrust(t *testing.T) {
	k, dir := saved(t)
	require.NoError(t, os.Remove(filepath.Join(dir, nodePubFile)))
	require.NoError(t, os.Remove(filepath.Join(dir, tokenPubFile)))
	k.TokenKeys = nil
	assert.Equal(t, k, must(LoadKeys(dir)))
}

func TestSaveWritesNothingIfAnyFileExists(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, tokenPubFile)
	require.NoError(t, os.WriteFile(path, []byte("mine"), 0o600))
	err := must(GenerateKeys()).Save(dir)
	assert.ErrorIs(t, err, fs.ErrExist)
	assert.ErrorContains(t, err, path)
	assert.Len(t, must(os.ReadDir(dir)), 1)
	assert.Equal(t, "mine", string(must(os.ReadFile(path))))
}

func TestLoadTakesWindowsText(t *testing.T) {
	k, dir := saved(t)
	path := filepath.Join(dir, nodeKeyFile)
	crlf := bytes.ReplaceAll(must(os.ReadFile(path)), []byte("\n"), []byte("\r\n"))
	utf16 := []byte{0xff, 0xfe}
	for _, c := range crlf {
		utf16 = append(utf16, c, 0)
	}
	for _, text := range [][]byte{append([]byte("\ufeff"), crlf...), utf16} {
		require.NoError(t, os.WriteFile(path, text, 0o600))
		assert.Equal(t, k, must(LoadKeys(dir)))
	}
}

func TestLoadErrorsNameTheFile(t *testing.T) {
	_, other := saved(t)
	from := func(name string) []byte { return must(os.ReadFile(filepath.Join(other, name))) }
	for name, c := range map[string]struct {
		text []byte
		want string
	}{
		nodeKeyFile:     {from(tokenKeyFile), "X25519 private key"},
		nodePubFile:     {from(nodePubFile), "not the public half"},
		tokenKeyFile:    {[]byte("hunter2"), "not a PEM file"},
		"token-old.pub": {from(tokenKeyFile), "Ed25519 public key"},
	} {
		_, dir := saved(t)
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, c.text, 0o600))
		_, err := LoadKeys(dir)
		assert.ErrorContains(t, err, path)
		assert.ErrorContains(t, err, c.want)
	}
	_, err := LoadKeys(filepath.Join(other, "missing"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
