package config

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"emend/workspace/jsonfile"
)

// sealingVariables let the user supply the key that encrypts the others.
var sealingVariables = []string{"EMEND_CONFIG_KEY", "REXA_CONFIG_KEY"}

// sealingPath is not beside the sealed keys, so that a copy of the config folder does not hold both.
func (k *Keys) sealingPath() string { return filepath.Join(k.dirs.State, "sealing.key") }

// seal must run under the index's lock, since it may create the sealing key.
func (k *Keys) seal(name, value string) (savedKey, error) {
	supplied, _ := fromEnvironment(sealingVariables...)
	if _, err := os.Stat(k.sealingPath()); supplied == "" && errors.Is(err, fs.ErrNotExist) {
		key := make([]byte, 32)
		_, _ = rand.Read(key) // it never fails
		if err := os.MkdirAll(k.dirs.State, 0o700); err != nil {
			return savedKey{}, err
		}
		if err := jsonfile.Replace(k.sealingPath(), base64.StdEncoding.AppendEncode(nil, key)); err != nil {
			return savedKey{}, err
		}
	}
	aead, err := k.cipher(supplied != "")
	if err != nil {
		return savedKey{}, err
	}
	// The name is authenticated, so that one service's key cannot be passed off as another's.
	return savedKey{Sealed: aead.Seal(nil, nil, []byte(value), []byte(name)), Supplied: supplied != ""}, nil
}

func (k *Keys) unseal(name string, saved savedKey) (string, error) {
	aead, err := k.cipher(saved.Supplied)
	if err != nil {
		return "", err
	}
	value, err := aead.Open(nil, nil, saved.Sealed, []byte(name))
	if err != nil && saved.Supplied {
		return "", errors.New("EMEND_CONFIG_KEY is not the key that encrypted it, or the file was altered")
	} else if err != nil {
		return "", fmt.Errorf("%s or %s was altered", k.indexPath(), k.sealingPath())
	}
	return string(value), nil
}

func (k *Keys) cipher(supplied bool) (cipher.AEAD, error) {
	encoded, source := fromEnvironment(sealingVariables...)
	if supplied && encoded == "" {
		return nil, errors.New("it was encrypted with EMEND_CONFIG_KEY, which is not set")
	}
	if !supplied {
		source = k.sealingPath()
		data, err := os.ReadFile(source)
		if err != nil {
			return nil, err
		}
		encoded = strings.TrimSpace(string(data))
	}
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(key) != 32 {
		return nil, fmt.Errorf("%s must hold 32 bytes in base64, such as `openssl rand -base64 32` prints", source)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
