apiVersion: v1
kind: Service
metadata:
  name: query2box
spec:
  selector: {app.kubernetes.io/name: query2box}
  ports:
    - {name: http, port: 80, targetPort: http}
