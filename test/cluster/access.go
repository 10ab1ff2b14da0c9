package cluster

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// User returns credentials for a user who has no rights until a test binds some.
func (c *Cluster) User(name string, groups ...string) (*rest.Config, error) {
	user, err := c.env.AddUser(envtest.User{Name: name, Groups: groups}, &rest.Config{QPS: -1})
	if err != nil {
		return nil, fmt.Errorf("adding user %s: %w", name, err)
	}
	return user.Config(), nil
}

// ServiceAccount returns credentials for an existing ServiceAccount, with a token for the API server or for the
// given audiences.
func (c *Cluster) ServiceAccount(
	ctx context.Context, namespace, name string, audiences ...string,
) (*rest.Config, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		Audiences:         audiences,
		ExpirationSeconds: new(int64(7 * 24 * time.Hour / time.Second)),
	}}
	if err := c.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return nil, fmt.Errorf("requesting a token for %s/%s: %w", namespace, name, err)
	}
	config := rest.AnonymousClientConfig(c.Config)
	config.BearerToken = request.Status.Token
	return config, nil
}

// WriteKubeconfig saves an address and its credentials in Dir, and returns the file's path.
func (c *Cluster) WriteKubeconfig(config *rest.Config) (string, error) {
	const name = "pedalion"
	kubeconfig := clientcmdapi.NewConfig()
	kubeconfig.Clusters[name] = &clientcmdapi.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData}
	kubeconfig.AuthInfos[name] = &clientcmdapi.AuthInfo{
		Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData,
	}
	kubeconfig.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	kubeconfig.CurrentContext = name

	path, err := c.newFile("*.kubeconfig")
	if err != nil {
		return "", err
	}
	return path, clientcmd.WriteToFile(*kubeconfig, path)
}

// Kubectl runs kubectl as the administrator and returns all that it printed, which an error repeats.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	global := []string{"--kubeconfig", c.Kubeconfig, "--cache-dir", c.kubectlCache()}
	command := exec.CommandContext(ctx, Asset("kubectl"), slices.Concat(global, args)...)
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(output))
	}
	return string(output), err
}

// Install applies the manifests that kubectl's -f or -k name, and waits until every CRD is served.
func (c *Cluster) Install(ctx context.Context, source ...string) error {
	apply := append([]string{"apply", "--server-side", "--validate=false"}, source...)
	if _, err := c.Kubectl(ctx, "", apply...); err != nil {
		return err
	}
	defer os.RemoveAll(c.kubectlCache()) // or kubectl would not learn the new short names
	return await(ctx, "the CRDs", func(ctx context.Context) error {
		const established = `{range .items[*]}{.metadata.name}={.status.conditions[?(@.type=="Established")].status} {end}`
		output, err := c.Kubectl(ctx, "", "get", "customresourcedefinitions", "-o", "jsonpath="+established)
		if err == nil && strings.Count(output, "=") != strings.Count(output, "=True") {
			err = fmt.Errorf("not all are established: %s", output)
		}
		return err
	})
}

// Asset is the path of one of the control plane's programs.
func Asset(name string) string { return filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), name) }

func (c *Cluster) kubectlCache() string { return filepath.Join(c.Dir, "kubectl") }

func (c *Cluster) newFile(pattern string) (string, error) {
	file, err := os.CreateTemp(c.Dir, pattern)
	if err != nil {
		return "", err
	}
	return file.Name(), file.Close()
}
