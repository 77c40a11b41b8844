import asyncio


async def said(work, command):
    """What a command printed. It must succeed."""
    ran = await work.run(command, timeout=60)
    assert ran.ok, ran
    return ran.output.strip()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110 - another process makes it true
            await asyncio.sleep(0.01)
