package secure

import (
	"bytes"
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	nodeKeyFile  = "node.key"
	nodePubFile  = "node.pub"
	tokenKeyFile = "token.key"
	tokenPubFile = "token.pub"

	privateBlock = "PRIVATE KEY" // PKCS #8
	publicBlock  = "PUBLIC KEY"  // PKIX
)

// Keys is the content of a key directory. A node needs Node and TokenKeys, a
// backend NodePublic and Signer; what is absent is nil.
type Keys struct {
	Node       *ecdh.PrivateKey             // node.key
	NodePublic *ecdh.PublicKey              // node.pub, or derived from node.key
	Signer     ed25519.PrivateKey           // token.key
	TokenKeys  map[string]ed25519.PublicKey // token*.pub, by KeyID
}

// GenerateKeys returns a full, fresh set.
func GenerateKeys() (Keys, error) {
	node, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return Keys{}, fmt.Errorf("generating the node key: %w", err)
	}
	public, signer, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return Keys{}, fmt.Errorf("generating the token key: %w", err)
	}
	return Keys{node, node.PublicKey(), signer, map[string]ed25519.PublicKey{KeyID(public): public}}, nil
}

// Save writes the keys that k has into dir, creating it if need be. It writes
// all or nothing, and never overwrites. Of several token keys, the signer's is
// token.pub and the others are token-<kid>.pub.
func (k Keys) Save(dir string) error {
	files := k.files()
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s: %w; keys are never overwritten, so choose another directory", path, fs.ErrExist)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for i, f := range files {
		if err := f.create(dir); err != nil {
			for _, written := range files[:i] {
				err = errors.Join(err, os.Remove(filepath.Join(dir, written.name)))
			}
			return err
		}
	}
	return nil
}

type keyFile struct {
	name string
	key  any
}

func (k Keys) files() (files []keyFile) {
	if k.Node != nil {
		files = append(files, keyFile{nodeKeyFile, k.Node}, keyFile{nodePubFile, k.Node.PublicKey()})
	} else if k.NodePublic != nil {
		files = append(files, keyFile{nodePubFile, k.NodePublic})
	}
	if k.Signer != nil {
		files = append(files, keyFile{tokenKeyFile, k.Signer}, keyFile{tokenPubFile, k.Signer.Public()})
	}
	for _, key := range k.TokenKeys {
		if k.Signer == nil && len(k.TokenKeys) == 1 {
			files = append(files, keyFile{tokenPubFile, key})
		} else if k.Signer == nil || !key.Equal(k.Signer.Public()) {
			files = append(files, keyFile{"token-" + KeyID(key) + ".pub", key})
		}
	}
	return files
}

func (f keyFile) create(dir string) error {
	path := filepath.Join(dir, f.name)
	kind, mode, marshal := publicBlock, fs.FileMode(0o644), x509.MarshalPKIXPublicKey
	if filepath.Ext(f.name) == ".key" {
		kind, mode, marshal = privateBlock, 0o600, x509.MarshalPKCS8PrivateKey
	}
	der, err := marshal(f.key)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err := errors.Join(pem.Encode(file, &pem.Block{Type: kind, Bytes: der}), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// LoadKeys reads whichever key files dir has; dir itself must exist. Only the
// token*.pub files are trusted, so deleting one always revokes its key.
func LoadKeys(dir string) (Keys, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Keys{}, fmt.Errorf("reading the key directory: %w", err)
	}
	var k Keys
	for _, entry := range entries {
		if err := k.load(filepath.Join(dir, entry.Name())); err != nil {
			return Keys{}, err
		}
	}
	if k.Node != nil {
		if k.NodePublic != nil && !k.NodePublic.Equal(k.Node.PublicKey()) {
			return Keys{}, fmt.Errorf("%s is not the public half of the %s beside it", filepath.Join(dir, nodePubFile), nodeKeyFile)
		}
		k.NodePublic = k.Node.PublicKey()
	}
	return k, nil
}

func (k *Keys) load(path string) (err error) {
	switch name := filepath.Base(path); {
	case name == nodeKeyFile:
		k.Node, err = readKey[*ecdh.PrivateKey](path, "an X25519 private key")
	case name == nodePubFile:
		k.NodePublic, err = readKey[*ecdh.PublicKey](path, "an X25519 public key")
	case name == tokenKeyFile:
		k.Signer, err = readKey[ed25519.PrivateKey](path, "an Ed25519 private key")
	case strings.HasPrefix(name, "token") && strings.HasSuffix(name, ".pub"):
		key, err := readKey[ed25519.PublicKey](path, "an Ed25519 public key")
		if err != nil {
			return err
		}
		if k.TokenKeys == nil {
			k.TokenKeys = map[string]ed25519.PublicKey{}
		}
		k.TokenKeys[KeyID(key)] = key
	}
	return err
}

func readKey[K any](path, want string) (key K, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return key, err
	}
	// PEM is ASCII, so this undoes the byte order marks and the UTF-16 that
	// Windows tools write. pem.Decode copes with CRLF.
	block, _ := pem.Decode(bytes.Map(func(r rune) rune {
		if r == 0 || r > '~' {
			return -1
		}
		return r
	}, text))
	if block == nil {
		return key, fmt.Errorf("%s is not a PEM file; it must hold %s", path, want)
	}
	var parsed any
	switch block.Type {
	case privateBlock:
		parsed, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	case publicBlock:
		parsed, err = x509.ParsePKIXPublicKey(block.Bytes)
	}
	key, ok := parsed.(K)
	if err != nil || !ok {
		return key, fmt.Errorf("%s must hold %s, as unencrypted PKCS #8 or PKIX, and its %q block is not one", path, want, block.Type)
	}
	return key, nil
}
