package live

import (
	"context"
	"fmt"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const tokenLifetime = time.Hour

// serviceToken tells a service which role is calling. Its audience makes it useless against the API server.
type serviceToken struct {
	accounts       corev1client.ServiceAccountInterface
	name, audience string

	mu      sync.Mutex
	token   string
	renewAt time.Time
}

func (t *serviceToken) get(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Now().Before(t.renewAt) {
		return t.token, nil
	}
	issued, err := t.accounts.CreateToken(ctx, t.name, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{
			Audiences:         []string{t.audience},
			ExpirationSeconds: new(int64(tokenLifetime.Seconds())),
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("requesting a token for the service: %w", err)
	}
	t.token = issued.Status.Token
	t.renewAt = time.Now().Add(time.Until(issued.Status.ExpirationTimestamp.Time) / 2)
	return t.token, nil
}
