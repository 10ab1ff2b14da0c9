package cache

import (
	"context"
	"crypto/rand"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// KeySecret is the Secret that holds the key by which replicas know each other's work.
const KeySecret = "pedalion-replica-key"

// ReplicaKey returns the key in KeySecret. The first replica to ask makes it.
func ReplicaKey(ctx context.Context, c client.Client, namespace string) ([]byte, error) {
	name, secret := client.ObjectKey{Namespace: namespace, Name: KeySecret}, &corev1.Secret{}
	err := c.Get(ctx, name, secret)
	if apierrors.IsNotFound(err) {
		key := make([]byte, KeySize)
		_, _ = rand.Read(key) // never fails
		err = c.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: namespace, Name: KeySecret, Labels: map[string]string{"app.kubernetes.io/name": "kyverno"},
			},
			Data: map[string][]byte{"key": key},
		})
		if client.IgnoreAlreadyExists(err) == nil {
			err = c.Get(ctx, name, secret)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("reading the Secret %s: %w", name, err)
	}
	if len(secret.Data["key"]) < KeySize {
		return nil, fmt.Errorf("the Secret %s needs a key of at least %d bytes; delete it to have one made", name, KeySize)
	}
	return secret.Data["key"], nil
}
