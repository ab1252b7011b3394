package store

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
)

// cipherOf derives a key from a secret, which must be unguessable. The database holds at most the secret's Hash, from which
// this key cannot be derived. None of the calls can fail with a 32-byte key.
func cipherOf(secret string) cipher.AEAD {
	key, _ := hkdf.Key(sha256.New, []byte(secret), nil, "tranquil sealed", 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// Seal encrypts what is to be stored, so that only the holder of a secret can read it.
func Seal(plain []byte, secret string) string {
	return base64.StdEncoding.EncodeToString(cipherOf(secret).Seal(nil, nil, plain, nil))
}

// Unseal fails for any secret but the one that was given to Seal.
func Unseal(stored, secret string) (plain []byte, ok bool) {
	sealed, err := base64.StdEncoding.DecodeString(stored)
	if err == nil {
		plain, err = cipherOf(secret).Open(nil, nil, sealed, nil)
	}
	return plain, err == nil
}
