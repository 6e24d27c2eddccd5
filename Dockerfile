FROM python:3.14-slim
COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt /source \
    && useradd --create-home litsift \
    && install -d -o litsift /collection
USER litsift
ENTRYPOINT ["litsift"]
