package signature

import (
	"encoding/pem"
	"errors"
	"fmt"

	"golang.org/x/crypto/ssh"
)

// sshPrivateKey reads the block that ssh-keygen writes.
func sshPrivateKey(block *pem.Block, password func() ([]byte, error)) (any, error) {
	text := pem.EncodeToMemory(block)
	key, err := ssh.ParseRawPrivateKey(text)
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	switch {
	case !isLocked || password == nil:
		return key, err
	case locked.PublicKey != nil && locked.PublicKey.Type() == ssh.KeyAlgoED25519:
		return nil, errKeyType // so that nobody types a password in vain
	}
	secret, err := password()
	if err != nil {
		return nil, err
	}
	if key, err = ssh.ParseRawPrivateKeyWithPassphrase(text, secret); err != nil {
		return nil, fmt.Errorf("wrong password, or a damaged key: %w", err)
	}
	return key, nil
}

// sshPublicKey reads the one line of a file such as id_ecdsa.pub.
func sshPublicKey(data []byte) (publicKey, error) {
	parsed, _, _, rest, err := ssh.ParseAuthorizedKey(data)
	if err != nil {
		return publicKey{}, errors.New("not a PEM public key: it has no BEGIN PUBLIC KEY block, and is no SSH key either")
	}
	if _, _, _, _, err := ssh.ParseAuthorizedKey(rest); err == nil {
		return publicKey{}, errors.New("holds several SSH keys, and a key file must hold one")
	}
	key, ok := parsed.(ssh.CryptoPublicKey)
	if !ok {
		return publicKey{}, fmt.Errorf("an SSH key of the type %s is not supported", parsed.Type())
	}
	return newPublicKey(key.CryptoPublicKey())
}
